-- Class codes are stored as bit planes: one bitmap per binary digit, in which
-- bit i belongs to evaluation example i. Bitmaps are padded with zeros.

-- The examples on which two sets of planes give different classes.
create or replace macro _differences(a, b) as
case
    when len(a) = 1 then xor(a[1], b[1])
    else list_reduce(
        list_transform(a, lambda plane, i: xor(plane, b[i])),
        lambda x, y: x | y
    )
end;

create or replace macro _class_code_at(planes, place) as
list_sum(list_transform(
    planes, lambda plane, i: get_bit(plane, place::integer) << (i - 1)
))::integer;

-- The examples of one class. The padding looks like class 0.
create or replace macro _having_class(planes, code) as
list_reduce(
    list_transform(
        planes,
        lambda plane, i:
            case when (code >> (i - 1)) & 1 = 1 then plane else ~plane end
    ),
    lambda x, y: x & y
);

-- How many examples have each class from 1 on.
create or replace macro _later_class_counts(planes, class_count) as
list_transform(
    range(1, class_count),
    lambda code: bit_count(_having_class(planes, code))::double
);

create or replace macro _set_bits(bitmap) as
list_filter(
    range(bit_length(bitmap))::integer[], lambda i: get_bit(bitmap, i) = 1
);

-- Null if the evaluation set has no labels.
create or replace macro _error(predicted, actual, is_labelled) as
bit_count(_differences(predicted, actual) & is_labelled)
    / nullif(bit_count(is_labelled), 0);

-- Whether a tree gives every evaluation example the same class.
create or replace macro _is_one_class(predicted, example_count, is_ranking) as
is_ranking is not true and list_bool_and(list_transform(
    predicted, lambda plane: bit_count(plane) in (0, example_count)
));
