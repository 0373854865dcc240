"""A user's script: a small seeded study of each kind, and the rows that commands then print."""

import shlex

import numpy as np

from support import alstab
from warehouses import fill_with_every_kind, gappy_iris, partly_labelled

_ASKED = """
query ranks
query ranks --statistic runstab --epsilon 7 --control random
query ranks --statistic size --round 0 --posthoc wilcoxon-holm --criterion entropy
query ranks --study imported
query ranks --study ensembles --scheme 5x2
query scores
query scores --measure kappa --sampler qbag
query scores --study resample --statistic prevstab --epsilon 5
query scores --study trees --statistic runstab
query curve --statistic finalstab --dataset tic-tac-toe
query compare qbag random --statistic error
query compare dkm entropy --sampler qbag
query compare ours theirs --study imported
query intelligibility --criterion dkm
query efficiency
query verdicts --correction holm
query rejections --alpha 0.2
query claims
query rules --dataset iris --epsilon 5
query rules --study resample --epsilon 10 --min-share 0 --criterion entropy
query splits --study resample --epsilon 5
query splits --dataset tic-tac-toe --iteration 2 --sampler qbag
show gappy/bootstrap/entropy/2 --study resample --epsilon 5
diff tic-tac-toe/qbag/dkm/1 tic-tac-toe/qbag/dkm/2
status
check
remove --dataset iris --dry-run
sql "select study, kind, seed, settings, methods, criteria, runs from studies order by all"
sql "select study, statistic, measure, epsilon, count(*) from scores group by all order by all"
sql "select statistic, measure, epsilon, count(*) from curves group by all order by all"
run --study five --dataset two --runs 2 --seed 3 --batch-share 0.1 --committee 4 --jobs 1
query scores --study five --statistic runstab
sql "select sampler, criterion, sum(example * iteration) from selections group by all order by all"
run ensembles --study eight --dataset gappy --trees 4 --jobs 1
query scores --study eight
run resample --study all --dataset two --runs 3 --perturbation subsample --perturbation one-row
query scores --study all --statistic size
suggest pool.csv --target species --batch 5
stability two.csv --target species --runs 4 --seed 1 --jobs 1
stability two.csv --target species --by site --jobs 1
"""


def answers(folder):
    """By command line, the rows printed. Run it in `folder`, with nothing in it."""
    path = fill_with_every_kind(folder / "alstab.duckdb")
    two = gappy_iris().assign(species=lambda t: np.where(t.species == "virginica", "yes", "no"))
    two.to_csv("two.csv", index=False)
    partly_labelled(5).to_csv("pool.csv", index=False)
    assert alstab("add", "two.csv", "--target", "species", "--db", path).status == 0
    found = {}
    for line in _ASKED.strip().splitlines():
        words = shlex.split(line)
        if words[0] == "run":
            assert (result := alstab(*words)).status == 0, result.err
        else:
            found[line] = [_without_ids(row) for row in alstab(*words, "--format", "json").rows()]
    return found


def _without_ids(row):
    """Ids follow the order in which results happened to be stored."""
    ids = ("region_id", "region_a", "region_b", "tree_a", "tree_b")
    return {name: None if name in ids else value for name, value in row.items()}
