"""Rules, splits, show and diff, against a recount from the public views."""

import operator

import pandas as pd
import pytest

from alstab import Warehouse
from support import alstab

OPS = {"<=": operator.le, ">": operator.gt, "=": operator.eq}
RUNS = 6


@pytest.fixture(scope="module", params=["active", "resample"])
def warehouse(request, original_parts, tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("rules") / "rules.duckdb")
    warehouse.add(original_parts, name="parts")
    own = {"samplers": "random", "min_batch": 50} if request.param == "active" else {}
    warehouse.run(request.param, runs=RUNS, criteria="entropy", jobs=1, **own)
    return warehouse


def last_regions(warehouse):
    """Return {region_id: (run, class, {(attribute, op): bound})} of each run's last tree."""
    regions = {}
    for row in warehouse.sql(
        "from trees join regions using (tree_id) left join region_tests using (region_id)"
        " where iteration = (select max(iteration) from trees)"
    ).to_dict("records"):
        tests = regions.setdefault(row["region_id"], (row["run"], row["class"], {}))[2]
        tests[row["attribute"], row["op"]] = row["value" if row["op"] == "=" else "threshold"]
    return regions


def are_equivalent(a, b, parts, epsilon):
    return (a[1], a[2].keys()) == (b[1], b[2].keys()) and all(
        bound == b[2][name, op]
        or (op != "=" and abs(bound - b[2][name, op]) <= parts[name].max() * epsilon / 100)
        for (name, op), bound in a[2].items()
    )


@pytest.mark.parametrize("epsilon", [0, 12])
def test_rules_have_their_share_coverage_and_accuracy(warehouse, parts, epsilon):
    regions, rules = last_regions(warehouse), warehouse.rules(epsilon=epsilon, min_share=0)
    held_out = parts.loc[warehouse.sql("from splits where part = 'evaluation'").example]

    def inside(region):
        tests = [OPS[op](held_out[name], bound) for (name, op), bound in region[2].items()]
        return held_out[pd.concat(tests, axis=1).all(axis=1)]

    def near(region, others):
        return [other for other in others if are_equivalent(region, other, parts, epsilon)]

    listed = [regions[region_id] for region_id in rules.region_id]
    for rule, region in zip(rules.to_dict("records"), listed, strict=True):
        assert rule["share"] == len({other[0] for other in near(region, regions.values())}) / RUNS
        assert rule["coverage"] == len(inside(region)) / len(held_out)
        assert rule["accuracy"] == pytest.approx((inside(region).faulty == rule["class"]).mean())
        assert near(region, listed) == [region]
    assert all(near(region, listed) for region in regions.values() if len(inside(region)) > 2)
    assert rules.share.is_monotonic_decreasing
    common = warehouse.rules(epsilon=epsilon, min_share=0.3)
    assert common.rule.tolist() == rules.rule[rules.share >= 0.3].tolist()


@pytest.fixture(scope="module")
def shown_tests(warehouse):
    """One row for each test that `show` gives, in the last tree of each run."""
    tests = []
    for run in range(1, RUNS + 1):
        nodes = warehouse.show(f"parts///{run}")
        for node in nodes.dropna(subset="attribute").itertuples():
            op, bound = nodes.branch[node.node + 1].split()
            tests.append((run, node.attribute, float(bound) if op == "<=" else 0, node.node == 0))
    return pd.DataFrame(tests, columns=["run", "attribute", "threshold", "is_root"])


@pytest.mark.parametrize("epsilon", [0, 12])
def test_splits_count_the_tests_that_show_prints(warehouse, shown_tests, epsilon):
    splits = warehouse.splits(epsilon=epsilon).fillna({"threshold": 0})
    assert set(splits.attribute) == set(shown_tests.attribute)
    for split in splits.itertuples():
        own = shown_tests[shown_tests.attribute == split.attribute]
        slack = {"heat": 99, "width": 9, "site": 0}[split.attribute] * epsilon / 100
        near = own[(own.threshold - split.threshold).abs() <= slack]
        assert (split.share, split.uses) == (near.run.nunique() / RUNS, len(near))
        assert split.attribute_share == own.run.nunique() / RUNS
        assert split.root_share == own.is_root.sum() / RUNS


def test_show_and_diff_agree_with_the_regions(warehouse, parts):
    regions = last_regions(warehouse)
    leaves = warehouse.show("parts", epsilon=12).dropna(subset="region_id")
    for leaf in leaves.itertuples():
        own = regions[leaf.region_id]
        runs = {other[0] for other in regions.values() if are_equivalent(own, other, parts, 12)}
        assert leaf.recurrence == len(runs) / RUNS

    rows = warehouse.diff("parts", "parts///2", epsilon=12)
    a, b = ({key for key, region in regions.items() if region[0] == run} for run in (1, 2))
    shared = rows[rows.held_by == "both"]
    assert set(zip(shared.region_a, shared.region_b, strict=True)) == {
        (i, j) for i in a for j in b if are_equivalent(regions[i], regions[j], parts, 12)
    }
    assert (set(rows.region_a.dropna()), set(rows.region_b.dropna())) == (a, b)
    assert rows.region_stability[0] == shared.overlap.sum() / rows.compared[0]


@pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")
def test_a_tree_prints_with_the_users_text_as_typed(db):
    table = pd.DataFrame({"[bold]x": [1, 2, 3, 4] * 9, "class": ["<a>", "<a>", "50%", "50%"] * 9})
    Warehouse(db).stability(table, runs=2, learners="entropy", jobs=1)
    assert alstab("show", "data", "--db", db).out.splitlines() == [
        "[bold]x <= 2: <a> (6 rows, 100% right, recurs 100%)",
        "[bold]x > 2: 50% (6 rows, 100% right, recurs 100%)",
    ]


@pytest.fixture(scope="module")
def two_tables(original_parts, tmp_path_factory):
    """The path of a warehouse with a stability study of `parts` and of `wine`."""
    warehouse = Warehouse(tmp_path_factory.mktemp("names") / "names.duckdb")
    warehouse.stability(original_parts, name="parts", runs=3, jobs=1)
    warehouse.stability("wine", runs=3, criteria="entropy", jobs=1)
    return warehouse.path


@pytest.mark.parametrize(
    ("command", "cure"),
    [
        (["show", "999999"], "view trees"),
        (["show", "prats"], "Did you mean 'parts'"),
        (["show", "parts///7"], "Choose from: 1, 2, 3"),
        (["show", "parts/bootstrap/dkm/1/1/e"], "too many parts"),
        (["diff", "parts", "wine"], "one study and dataset"),
        (["query", "rules", "--min-share", 2], "--min-share"),
        (["query", "splits", "--iteration", 0], "--iteration"),
    ],
)
def test_a_wrong_name_or_flag_is_explained(two_tables, command, cure):
    result = alstab(*command, "--db", two_tables)
    assert (result.status, cure in result.err) == (1, True), result.err
