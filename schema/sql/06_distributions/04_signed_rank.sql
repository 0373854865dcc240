-- The exact distribution of Wilcoxon's rank sum, ties included. Ranks are
-- doubled to make them whole. Element w + 1 is the chance that the ranks given
-- a plus sign add up to w, for w from 0 to `largest_sum`.
create or replace macro signed_rank_chances(doubled_ranks, largest_sum) as
list_reduce(
    -- The limit travels in the list. DuckDB 1.5 can hand a reducing lambda
    -- another row's columns when the rows' lists differ in length.
    list_transform(doubled_ranks, lambda rank_: [rank_, largest_sum]::double[]),
    lambda chances_, next_: list_transform(
        list_resize(
            chances_,
            least(len(chances_) + next_[1], next_[2] + 1)::bigint,
            0
        ),
        lambda chance_, place_: (
            chance_ + case
                when place_ > next_[1] then chances_[place_ - next_[1]::bigint]
                else 0
            end
        ) / 2
    ),
    [1::double]
);
