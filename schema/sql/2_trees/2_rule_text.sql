-- Each series with its dataset's attributes, as lists by position.
create or replace macro _series_attributes() as table
with by_dataset as (
    select
        dataset_id,
        list(name order by position) as names,
        list(nominal_values order by position) as nominal_values
    from stored_attributes
    group by dataset_id
)
select s.series_id, a.names, a.nominal_values
from stored_series as s
join by_dataset as a using (dataset_id);

-- A number as people write it: 3, not 3.0.
create or replace macro _number_text(number) as
regexp_replace(number::varchar, '\.0$', '');

create or replace macro _op(outcome) as
case outcome when -2 then '>' when -1 then '<=' else '=' end;

-- A region's tests as text. The last two lists are _series_attributes()'.
create or replace macro _rule_text(
    attributes, outcomes, thresholds, names, nominal_values
) as
coalesce(nullif(array_to_string(
    list_transform(
        attributes,
        lambda place, i: names[place + 1] || ' ' || _op(outcomes[i]) || ' '
            || coalesce(
                _number_text(thresholds[i]),
                nominal_values[place + 1][outcomes[i] + 1]
            )
    ),
    ' and '
), ''), 'always');
