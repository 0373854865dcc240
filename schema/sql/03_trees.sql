-- The trees of studies: their regions, their predictions, and their rules as text.

-- Class codes are stored as bit planes: one bitmap per binary digit, in which
-- bit i belongs to evaluation example i. Bitmaps are padded with zeros.

-- The examples on which two sets of planes give different classes.
create or replace macro _differences(a, b) as
case
    when len(a) = 1 then xor(a[1], b[1])
    else list_reduce(list_transform(a, lambda plane, i: xor(plane, b[i])), lambda x, y: x | y)
end;

create or replace macro _class_code_at(planes, place) as
list_sum(list_transform(
    planes, lambda plane, i: get_bit(plane, place::integer) << (i - 1)
))::integer;

-- The examples of one class. The padding looks like class 0.
create or replace macro _having_class(planes, code) as
list_reduce(
    list_transform(
        planes, lambda plane, i: case when (code >> (i - 1)) & 1 = 1 then plane else ~plane end
    ),
    lambda x, y: x & y
);

create or replace macro _set_bits(bitmap) as
list_filter(range(bit_length(bitmap))::integer[], lambda i: get_bit(bitmap, i) = 1);

-- Null if the evaluation set has no labels.
create or replace macro _error(predicted, actual, is_labelled) as
bit_count(_differences(predicted, actual) & is_labelled) / nullif(bit_count(is_labelled), 0);

-- Whether a tree gives every evaluation example the same class.
create or replace macro _is_one_class(predicted, example_count, is_ranking) as
is_ranking is not true and list_bool_and(list_transform(
    predicted, lambda plane: bit_count(plane) in (0, example_count)
));

-- One row, which the planner estimates at 200.
--
-- It takes an unnest to add no rows. It would then hash all of a view's leaves
-- or tests, and a join to a few trees would take minutes. Weighted by this, they
-- are scanned last, once the wanted ids are known. Left joins keep that order.
create or replace macro _weight() as table
from range(1000) as r (n) where n::varchar like '0%';

-- The series that hold the trees of models. The views of studies leave them out.
create or replace macro _series_of_models() as table
select series_id from stored_series where study_id < 0;

-- One row per leaf of every study's tree, with its region.
create or replace macro _leaves() as table
with leaves as (
    select
        tree_id, series_id,
        unnest(region_ids) as region_id,
        generate_subscripts(region_ids, 1) as leaf
    from stored_trees, _weight()
    where series_id not in (from _series_of_models())
)
select l.*, s.study_id, s.dataset_id, s.split, r.* exclude (series_id, region_id)
from leaves as l
left join stored_regions as r using (region_id)
left join stored_series as s on s.series_id = l.series_id;

-- One row per class of each study and dataset, to be joined on its code.
create or replace macro _class_names() as table
select
    study_id, dataset_id,
    unnest(classes) as class,
    generate_subscripts(classes, 1) - 1 as class_code
from (select distinct study_id, dataset_id, classes from stored_splits);

-- Each series of trees with what it is measured on.
create or replace macro _series_splits() as table
select
    s.series_id, s.study_id, s.dataset_id, s.split, s.scored_runs,
    p.classes, p.examples, c.example_count, p.actual, p.is_labelled, p.spans
from stored_series as s
join stored_splits as p using (study_id, dataset_id, split)
-- Counted apart, or the planner may copy the list to each row of a join first.
join (
    select study_id, dataset_id, split, max(len(examples)) as example_count
    from stored_splits
    group by all
) as c using (study_id, dataset_id, split);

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
    dataset_id, (sum(count(*)) over (order by dataset_id) - count(*) + 1)::bigint as first_attribute
from stored_attributes
group by dataset_id;

-- A number as people write it: 3, not 3.0. A date has its time only if that is not midnight.
create or replace macro _number_text(number, is_date) as
case
    when is_date and number between -700000 and 2900000 then replace(
        make_timestamp(floor(number * 86400 + 0.5)::bigint * 1000000)::varchar, ' 00:00:00', ''
    )
    else regexp_replace(number::varchar, '\.0$', '')
end;

create or replace macro _op(outcome) as
case
    when outcome >= 2000000000 then ['or unknown', 'is known', 'is unknown'][outcome - 1999999999]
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
create or replace macro _rule_text(attributes, outcomes, thresholds, first_attribute, words) as
coalesce(nullif(array_to_string(
    list_transform(
        attributes,
        lambda place, i: _test_text(
            words['names'][first_attribute + place],
            _op(outcomes[i]),
            coalesce(
                _number_text(thresholds[i], words['are_dates'][first_attribute + place]),
                words['values'][
                    words['first_values'][first_attribute + place] + _value_code(outcomes[i]) + 1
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

-- One row per tree and evaluation example.
-- @region_id: The region that the example falls in. Null if it meets an unknown value on its path.
-- @predicted: The class that the tree gives it.
-- @actual: Its class, as the study sees it.
create or replace view predictions as
-- `alstab check` verifies that a tree predicts its regions' classes.
with placed as (
    select
        tree_id, study_id, dataset_id, split, region_id, class_code,
        unnest(coalesce(_set_bits(cover), members)) as place
    from _leaves()
    where class_code >= 0
    union all
    -- In a region with no class, or in no region, the class comes from the bit planes.
    select tree_id, study_id, dataset_id, split, region_id, _class_code_at(predicted, place), place
    from (
        select
            series_id, tree_id, predicted, region_id,
            unnest(coalesce(_set_bits(cover), members)) as place
        from (
            select series_id, tree_id, predicted, unnest(region_ids) as region_id
            from stored_trees
            where is_ranking or len(region_ids) = 1
        )
        join (from stored_regions where class_code < 0) using (series_id, region_id)
        union all
        select series_id, tree_id, predicted, null, unnest(_set_bits(unrouted))
        from stored_trees
        where unrouted is not null
    )
    join stored_series using (series_id)
    where study_id > 0
),
-- A row for each example, since a join would copy a split's lists to every row.
evaluated as (
    select
        study_id, dataset_id, split, place, example,
        case
            when get_bit(is_labelled, place) = 1 then classes[_class_code_at(actual, place) + 1]
        end as actual
    from (
        select *, unnest(examples) as example, unnest(range(len(examples))::integer[]) as place
        from stored_splits
        where study_id > 0
    )
)
select e.tree_id, x.example, e.region_id, c.class as predicted, x.actual
from placed as e
left join evaluated as x using (study_id, dataset_id, split, place)
left join _class_names() as c using (study_id, dataset_id, class_code);

-- One row per test of a region. A test implied by another on the path is gone.
-- @op: <= or > for a numeric attribute, = or != for a nominal one. A risk
--     tree also has in, with a row for each value of the set; is known; is
--     unknown; and or unknown, which lets a blank pass its column's other tests.
-- @threshold: The bound of a numeric test.
-- @value: The value of a nominal test.
create or replace view region_tests as
with tests as (
    select
        series_id, region_id,
        unnest(attributes) as position,
        unnest(outcomes) as outcome,
        unnest(thresholds) as threshold
    from stored_regions, _weight()
    where series_id not in (from _series_of_models())
)
select t.region_id, a.name as attribute, _op(t.outcome) as op, t.threshold, n.value
from tests as t
join stored_series as s using (series_id)
join stored_attributes as a using (dataset_id, position)
left join _nominal_values() as n
    on n.dataset_id = a.dataset_id and n.position = a.position and n.code = _value_code(t.outcome);

-- One row per leaf of a tree.
-- @leaf: The leaf's place in the tree, from 1 at the left.
-- @class: The class that the leaf predicts.
-- @support: How many evaluation examples fall in it.
-- @rule: Its tests as readable text.
create or replace view regions as
with described as (
    select *, _vocabulary() as words
    from _leaves()
    left join _class_names() using (study_id, dataset_id, class_code)
    left join _first_attributes() using (dataset_id)
)
select
    tree_id, region_id, class, support,
    _rule_text(attributes, outcomes, thresholds, first_attribute, words) as rule,
    leaf
from described;

-- One row per example labelled in a run. A bootstrap repeats some.
-- @iteration: The first tree to be grown on it; 1 for the initial set.
create or replace view selections as
select
    s.study, s.dataset, s.method as sampler, s.criterion, t.run, t.iteration,
    unnest(t.added_examples) as example,
    s.split
from stored_trees as t
join series as s using (series_id);

-- One row per example that a study of single trees uses, in each of its splits.
-- @part: evaluation, or training for the initial sets and the pool.
create or replace view splits as
with parts as (
    select study_id, dataset_id, split, 'evaluation' as part, unnest(examples) as example
    from stored_splits
    union all
    select study_id, dataset_id, split, 'training', unnest(training_examples) from stored_splits
)
select y.name as study, d.name as dataset, p.example, p.part, p.split
from parts as p
join stored_studies as y using (study_id)
join stored_datasets as d using (dataset_id);

-- One row per stored tree.
-- @leaves: How many leaves it has, empty ones included.
-- @error: The share of the labelled evaluation examples that it misclassifies.
-- @unrouted: How many evaluation examples meet an unknown value on their path,
--     and so are left out of region measures.
-- @label: What its run stands for, such as a site or an imported tree's name.
create or replace view trees as
select
    t.tree_id, s.study, s.dataset, s.method as sampler, s.criterion, t.run, t.iteration, t.labelled,
    len(t.region_ids) as leaves,
    _error(t.predicted, p.actual, p.is_labelled) as error,
    coalesce(bit_count(t.unrouted), 0) as unrouted,
    u.label, s.split, s.method
from stored_trees as t
join series as s using (series_id)
join _series_splits() as p using (series_id)
join stored_units as u using (series_id, run);

-- One row per class that occurs in a dataset. Its rare classes are the positive
-- ones, or else the rarest, which in a tie is the one declared last. Recall,
-- precision and F1 are of the rare classes together if `has_focus`, or else a mean.
create or replace macro _dataset_classes(series_ids) as table
with counted as (
    select dataset_id, class_code, count(*) as size
    from stored_labels
    where class_code is not null and dataset_id in (
        select dataset_id from stored_series where series_id in (select unnest(series_ids))
    )
    group by dataset_id, class_code
)
select
    dataset_id, c.class_code,
    d.classes[c.class_code + 1] as class,
    len(d.positive) > 0 as has_positive,
    has_positive or count(*) over (partition by dataset_id) = 2 as has_focus,
    case
        when has_positive then list_contains(d.positive, class)
        else row_number() over (partition by dataset_id order by c.size, c.class_code desc) = 1
    end as is_rare
from counted as c
join stored_datasets as d using (dataset_id);

-- One row per series of trees and class, as its study sees the classes. `mask`
-- marks the evaluation examples that have it, and `size` counts them.
create or replace macro _actual_classes(series_ids) as table
select
    series_id, class_code, class,
    _having_class(actual, class_code) & is_labelled as mask,
    bit_count(mask) as size
from (
    select
        series_id, actual, is_labelled,
        unnest(classes) as class,
        generate_subscripts(classes, 1) - 1 as class_code
    from _series_splits()
    where series_id in (select unnest(series_ids))
);

-- The same rows, with is_rare and has_focus. A study of trees has joined the
-- positive classes into one, which comes after the rest.
create or replace macro _judged_classes(series_ids) as table
select
    a.*, d.has_focus,
    case when d.has_positive then a.class_code = 1 else a.class = d.class end as is_rare
from _actual_classes(series_ids) as a
join stored_series as s using (series_id)
join (
    select distinct on (dataset_id) * from _dataset_classes(series_ids) where is_rare
) as d using (dataset_id);

-- One row per labelled evaluation example, from a table like _actual_classes.
create or replace macro _labelled_places(class_table) as table
select series_id, class_code, unnest(_set_bits(mask)) as place from query_table(class_table);

-- For rows of stored_regions: the share of each one's labelled examples that have
-- its class. A region with none has no row.
create or replace macro _accuracies(region_table, series_ids) as table
with own_classes as (from _actual_classes(series_ids))
select m.region_id, avg((l.class_code = m.class_code)::integer) as accuracy
from (
    select series_id, region_id, class_code, unnest(coalesce(_set_bits(cover), members)) as place
    from query_table(region_table)
    where class_code >= 0
) as m
join _labelled_places('own_classes') as l using (series_id, place)
group by m.region_id;
