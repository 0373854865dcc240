-- Every attribute's name and values, as one row of flat lists. A join would copy
-- a dataset's lists to each of its regions, and one can have 70,000 values.
create or replace macro _vocabulary() as (
    with placed as (
        select
            *,
            sum(coalesce(len(nominal_values), 0)) over (
                order by dataset_id, position
            )::bigint - len(nominal_values) as first_value
        from stored_attributes
    )
    select {
        'names': list(name order by dataset_id, position),
        'are_dates': list(is_date order by dataset_id, position),
        'first_values': list(first_value order by dataset_id, position),
        'values': flatten(list(nominal_values order by dataset_id, position))
    }
    from placed
);

-- Where each dataset's attributes start in those lists.
create or replace macro _first_attributes() as table
select
    dataset_id,
    (sum(count(*)) over (order by dataset_id) - count(*) + 1)::bigint
        as first_attribute
from stored_attributes
group by dataset_id;

-- A number as people write it: 3, not 3.0. A date has its time only if that is
-- not midnight.
create or replace macro _number_text(number, is_date) as
case
    when is_date and number between -700000 and 2900000 then replace(
        make_timestamp(floor(number * 86400 + 0.5)::bigint * 1000000)::varchar,
        ' 00:00:00',
        ''
    )
    else regexp_replace(number::varchar, '\.0$', '')
end;

create or replace macro _op(outcome) as
case
    when outcome >= 2000000000
        then ['or unknown', 'is known', 'is unknown'][outcome - 1999999999]
    when outcome >= 1000000000 then 'in'
    when outcome >= 0 then '='
    when outcome = -1 then '<='
    when outcome = -2 then '>'
    else '!='
end;

-- The index of the value that a nominal test names.
create or replace macro _value_code(outcome) as
case
    when outcome < -2 then -3 - outcome
    when outcome between 0 and 1999999999 then outcome % 1000000000
end;

-- One test of a region, with what joins it to the test before. `opens` and
-- `closes` say whether it is its column's first and last.
create or replace macro _test_text(name, op, operand, opens, closes, is_either) as
case
    when op = 'or unknown' then ' or ' || name || ' is unknown)'
    when op = 'in' and not opens then ', ' || operand
    else concat(
        ' and ',
        case when opens and is_either then '(' end,
        name, ' ', op,
        case when op = 'in' then ' (' || operand else ' ' || operand end
    )
end || case when op = 'in' and closes then ')' else '' end;

-- A region's tests as text.
create or replace macro _rule_text(
    attributes, outcomes, thresholds, first_attribute, words
) as
coalesce(nullif(array_to_string(
    list_transform(
        attributes,
        lambda place, i: _test_text(
            words['names'][first_attribute + place],
            _op(outcomes[i]),
            coalesce(
                _number_text(thresholds[i], words['are_dates'][first_attribute + place]),
                words['values'][
                    words['first_values'][first_attribute + place]
                    + _value_code(outcomes[i]) + 1
                ]
            ),
            i = 1 or attributes[i - 1] <> place,
            attributes[i + 1] is distinct from place or outcomes[i + 1] = 2000000000,
            outcomes[len(attributes) + 1 - list_position(list_reverse(attributes), place)]
                = 2000000000
        )
    ),
    ''
)[6:], ''), 'always');
