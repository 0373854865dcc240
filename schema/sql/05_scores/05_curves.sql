-- One row per iteration of a method on a dataset, for each stored statistic,
-- measure and epsilon. Splits are pooled. curves_at(epsilon) gives any other epsilon.
create or replace view curves as
from series_curves('cached_curves');
