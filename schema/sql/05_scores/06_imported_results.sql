-- One row per cell of an imported table: a dataset and method, and a fold if it
-- has folds. These are numbered from 1, however the file numbers them.
-- @score: The figure in the cell. Null if it is empty or not finite.
-- @higher_is_better: The direction that was given for the table.
create or replace view imported_results as
from imported_cells();
