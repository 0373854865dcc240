"""Printed trees, against what rpart 4.1 and Weka 3.6 predict with them.

Each was grown on the first 120 rows of printed/parts.csv, which is made up. predicted.csv has the
number of the class that each program gives each row.
"""

import random
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from alstab import AlstabError
from alstab.data.dataset import Attribute
from alstab.importing.printed import read_printed
from alstab.trees.names import Names
from support import alstab, load

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")

PRINTED = Path(__file__).parent / "printed"
PROGRAMS = ("rpart", "j48", "j48-binary")
TEXTS = {name: (PRINTED / f"{name}.txt").read_text("utf-8") for name in PROGRAMS}
THEIRS = pd.read_csv(PRINTED / "predicted.csv") - 1
FUZZED = 400
CLASSES = np.array(["bad: scrap 1 2", "ok (so far)"])


@pytest.fixture(scope="module")
def read():
    dataset = load(PRINTED / "parts.csv", target="state").dataset
    names = Names(dataset.attributes, CLASSES.tolist())
    return lambda text: read_printed(text, "tree.txt", names, dataset.cells)


def on_column(text, cells, values=None):
    """Read a tree on one column x, with the classes a and b."""
    cells = np.array(cells, float)[:, None]
    return read_printed(text, "t", Names([Attribute("x", values)], ["a", "b"]), cells)


def rpart_stump(left, right, shares="0.5000000 0.5000000"):
    lines = ["1) root 9 4 a ({})", f"2) x{left} 5 0 a ({{}}) *", f"3) x{right} 4 0 b ({{}}) *"]
    return "\n".join(line.format(shares) for line in lines)


def test_stored_predictions_are_the_programs_own_blanks_included(warehouse):
    for name in PROGRAMS:
        done = alstab(
            "import", "trees", PRINTED / f"{name}.txt", "--dataset", "parts", "--method", name
        )
        assert "all 160 rows of parts" in done.err
        assert ("no branch for their value" in done.err) == (name == "rpart")
    stored = warehouse.sql("from predictions join trees using (tree_id) order by example")
    for name, leaves in zip(PROGRAMS, (14, 14, 12), strict=True):
        own = stored[stored.method == name]
        assert own.predicted.tolist() == CLASSES[THEIRS[name]].tolist()
        assert {*zip(own.leaves, own.labelled, strict=True)} == {(leaves, 120)}
    assert warehouse.check().passed.all()


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize(
    "change",
    [
        lambda text: f"> print(fit)\n{text}\n> ",
        lambda text: "\n".join(f"## {line}" for line in text.split("\n")),
        lambda text: "\n".join(line.strip() for line in text.split("\n")),
        lambda text: text.replace("\n", "  \n\n"),
    ],
)
def test_a_tree_reads_alike_as_people_paste_it(read, name, change):
    assert read(change(TEXTS[name])).predicted.tolist() == THEIRS[name].tolist()


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_file_that_is_cut_off_is_refused_with_a_line_or_else_is_whole(read, name):
    text, whole = TEXTS[name], read(TEXTS[name]).tree
    end = text.find("\nSize of") if name != "rpart" else len(text)
    refused = 0
    for length in sorted({*range(0, end, 7), *(at for at in range(end) if text[at] == "\n")}):
        try:
            tree = read(text[:length]).tree
        except AlstabError as error:
            refused += str(error).startswith("tree.txt, line ")
        else:
            assert tree.tests == whole.tests
    assert refused > end / 8


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("rpart", "shifts>=3", "crew>=3", "line 8: There is no column 'crew'"),
        ("rpart", "45) paint=red ", "45) paint=pink ", "line 16: .* paint called 'pink'"),
        ("rpart", "30  0 bad: scrap 1 2", "30  0 worse", "line 8: There is no class 'worse'"),
        ("rpart", "shifts< 3 ", "shifts< 4 ", "line 8: .* two sides of one threshold"),
        ("rpart", "sealed", "paint", "line 7: .* 'paint' for numbers"),
        ("rpart", "n= 120", TEXTS["rpart"], "line 38: A second tree"),
        ("j48", "paint = café\n", "paint = cafe\n", "line 14: .* Did you mean 'café'"),
        ("j48", "shifts <= 2\n", "shifts = 2\n", "line 18: .* --nominal"),
        (
            "j48",
            "|   |   paint = red: ok (so far) (5.0)\n",
            "",
            "line 25: .* 13 leaves, and not 14",
        ),
        ("j48", "=== Error", TEXTS["j48"], "A second tree"),
        ("j48", "J48 pruned tree", "REPTree\n====", "line 2: This is no classification tree"),
    ],
    ids=lambda part: part[:12],
)
def test_what_does_not_fit_the_dataset_is_refused_with_its_line(read, name, old, new, message):
    assert old in TEXTS[name]
    with pytest.raises(AlstabError, match=message):
        read(TEXTS[name].replace(old, new))


def test_a_regression_tree_is_refused_and_nothing_is_stored(warehouse):
    files = PRINTED / "rpart.txt", PRINTED / "rpart-regression.txt"
    done = alstab("import", "trees", *files, "--dataset", "parts")
    assert done.status == 1
    assert "rpart-regression.txt, line 3: This is not one of rpart's classification" in done.err
    assert warehouse.sql("from studies").empty


def test_a_value_at_rparts_threshold_goes_up_unless_floating_point_says_otherwise():
    assert on_column(rpart_stump("< 3", ">=3"), [2, 3, 4]).tree.tests[0].threshold == 2.5
    assert on_column(rpart_stump(">=3", "< 3"), [2, 3, 4]).predicted.tolist() == [1, 0, 0]
    assert (0.2 + 0.4) / 2 > 0.3
    tenths = on_column(rpart_stump("< 0.3", ">=0.3"), [0.2, 0.3, 0.4])
    assert tenths.predicted.tolist() == [0, 0, 1]
    assert tenths.is_near_threshold.tolist() == [False, True, False]
    exact = on_column(rpart_stump("< 0.3", ">=0.3", "0.50000000000000000 0.5"), [0.2, 0.3, 0.4])
    assert (exact.predicted.tolist(), exact.is_near_threshold.any()) == ([0, 1, 1], False)


def test_a_threshold_that_is_too_rounded_to_follow_is_refused():
    seconds = 1_700_000_000 + np.arange(-50, 50) * 20
    with pytest.raises(AlstabError, match=r"line 2: .* too rounded .* digits = 17"):
        on_column(rpart_stump("< 1.7e+09", ">=1.7e+09"), seconds)
    exact = rpart_stump("< 1700000010", ">=1700000010", "0.50000000000000000 0.5")
    assert on_column(exact, seconds).predicted.sum() == 49


def test_j48s_threshold_regains_the_digits_of_its_value():
    text = "x <= 0.123456: a (2.0)\nx > 0.123456: b (1.0)"
    assert on_column(text, [0.1, 0.12345642, 0.2]).predicted.tolist() == [0, 0, 1]


def test_commas_in_values_are_read_where_one_reading_fits():
    values = "a", "a,b", "b", "c"
    assert on_column(rpart_stump("=a,b", "=a,c"), range(4), values).predicted.tolist()[:2] == [1, 0]
    with pytest.raises(AlstabError, match="cannot be told apart"):
        on_column(rpart_stump("=a,b", "=c"), range(4), values)


def test_a_blank_that_r_took_for_a_value_is_followed():
    read = on_column(rpart_stump("=p", "=,q"), [0, 1, np.nan], ("p", "q"))
    assert (read.predicted.tolist(), read.needs_unprinted.any()) == ([0, 1, 1], False)


@pytest.mark.parametrize("text", [": b (9.0/4.0)", "1) root 9 4 b (0.44 0.56) *"])
def test_a_single_leaf(text):
    assert on_column(text, [1, np.nan]).predicted.tolist() == [1, 1]


def test_a_tree_far_deeper_than_pythons_stack():
    lines = (f"{'|   ' * n}x <= {n}: a (1.0)\n{'|   ' * n}x > {n}" for n in range(1200))
    read = on_column("\n".join(lines) + ": b (1.0)", [0, 1199, 1200])
    assert read.predicted.tolist() == [0, 0, 1]


PIECES = [
    *"|:()*,=<>/ \n\t\0é-.19",
    "",
    "|   ",
    ">=",
    " = ",
    "1e999",
    "1e-999",
    "9" * 500,
    "nan",
    "1) root ",
]


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_damaged_text_gives_a_whole_tree_or_an_error_with_a_line(read, name):
    outcomes = Counter()
    for seed in range(FUZZED):
        rng, lines = random.Random(seed), TEXTS[name].split("\n")[:34]
        for _ in range(rng.randint(1, 3)):
            at, other = rng.randrange(len(lines)), rng.randrange(len(lines))
            start = rng.randint(0, len(lines[at]))
            edited = lines[at][:start] + rng.choice(PIECES) + lines[at][start + rng.randint(0, 3) :]
            lines[at : at + 1] = rng.choice([[edited]] * 5 + [[], [lines[other]], [lines[at]] * 2])
        try:
            found = read("\n".join(lines))
        except AlstabError as error:
            outcomes["refused"] += 1
            assert str(error).startswith("tree.txt, line "), seed  # noqa: PT017
        else:
            outcomes["read"] += 1
            assert set(found.predicted) <= {0, 1}, seed
            assert len(found.tree.regions()) == found.tree.tests.count(None), seed
    assert min(outcomes["read"], outcomes["refused"]) > FUZZED / 30
