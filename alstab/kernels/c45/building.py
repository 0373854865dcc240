"""The learner's one kernel: from rows to a finished tree."""

from alstab.arrays import Array
from alstab.kernels.c45.cases import heaviest, load_cases
from alstab.kernels.c45.growing import grow
from alstab.kernels.c45.pair_memory import Pairs
from alstab.kernels.c45.pair_tally import load_lists
from alstab.kernels.c45.pruning import prune
from alstab.kernels.c45.workspace import OUT_OF_ROOM, Counts, Rules, Workspace
from alstab.kernels.compiling import inline, kernel
from alstab.trees.coding import Coded


@kernel
def build(
    data: Coded,
    rules: Rules,
    work: Workspace,
    counts: Counts,
    pairs: Pairs,
    rows: Array,
    repeats: Array,
    allowed: Array,
    seed: int,
) -> int:
    """Leave a tree in `work.nodes`, and the places of its nodes in `work.stack`.

    Returns how many they are, OUT_OF_ROOM or TOO_DEEP.
    """
    total = load_cases(work, rows, repeats)
    if not 0 < total <= len(work.x_log_x) - 1:
        return OUT_OF_ROOM
    work.random_state[0] = seed
    work.is_marked[:] = False
    is_quick = len(work.homes) > 0 and load_lists(data, work, pairs, allowed, repeats)
    outcome = grow(data, rules, work, counts, pairs, is_quick, allowed)
    if outcome < 0:
        return outcome
    if rules.prunes:
        if data.has_unknown:  # sums of fractions depend on the order of the cases
            load_cases(work, rows, repeats)
        if not prune(data, rules, work):
            return OUT_OF_ROOM
    return _list_survivors(work.nodes, work.class_weights, work.stack)


@inline
def _list_survivors(nodes: Array, class_weights: Array, order: Array) -> int:
    """List the nodes still in the tree, breadth first, and renumber their links to match."""
    order[0] = 0
    listed, count = 0, 1
    while listed < count:
        record = nodes[order[listed]]
        weighed = class_weights[order[listed]]
        record.predicted = heaviest(weighed, 0) if record.weight > 0 else record.label
        for branch in range(record.branches):
            order[count + branch] = record.first_child + branch
        record.first_child = count
        count += record.branches
        listed += 1
    return count
