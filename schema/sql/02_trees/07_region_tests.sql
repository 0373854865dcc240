-- One row per test of a region. A test implied by another on the path is gone.
-- @op: <= or > for a numeric attribute, = or != for a nominal one. A risk
--     tree also has in, with a row for each value of the set; is known; is
--     unknown; and or unknown, which lets a blank pass its column's other tests.
-- @threshold: The bound of a numeric test.
-- @value: The value of a nominal test.
create or replace view region_tests as
with tests as (
    select
        series_id,
        region_id,
        unnest(attributes) as position,
        unnest(outcomes) as outcome,
        unnest(thresholds) as threshold
    from stored_regions, _weight()
    where series_id not in (from _series_of_models())
)
select
    t.region_id,
    a.name as attribute,
    _op(t.outcome) as op,
    t.threshold,
    n.value
from tests as t
join stored_series as s using (series_id)
join stored_attributes as a using (dataset_id, position)
left join _nominal_values() as n
    on n.dataset_id = a.dataset_id
    and n.position = a.position
    and n.code = _value_code(t.outcome);
