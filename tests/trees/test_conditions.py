"""A test says the same in Python as in the kernels and in SQL."""

import numpy as np
import pytest

from alstab import Warehouse
from alstab.data.dataset import Attribute
from alstab.kernels import predict
from alstab.kernels.regions import regions_of
from alstab.learners.builtin import find_learner
from alstab.learners.settings import Settings
from alstab.registry import LEARNERS
from alstab.storage.sql import literal
from alstab.trees.coding import CodedTable, encode_table
from alstab.trees.conditions import Among, Bounds, Column, EachValue, OneValue, Threshold
from alstab.trees.portable import to_portable

VALUES = ("a", "b c", "d'e")
NUMBERS = [
    0.0,
    3.0,
    -2.5,
    0.1 + 0.2,
    1e-5,
    1e-4,
    1e15,
    1e16,
    1.5e300,
    123456789.125,
    19800.5,
    19800.00001,
    -np.inf,
]
TESTS = [
    EachValue(0),
    OneValue(0, 2),
    *(Threshold(0, n) for n in NUMBERS),
    *(Threshold(0, n, unknown=side) for n, side in [(2.0, 0), (2.0, 1), (np.inf, 1)]),
    *(Among(0, frozenset(), unknown=0), Among(0, frozenset([1]), unknown=1)),
]


def worded(db, regions, is_date=False):
    words = f"{{'names': ['x', 'y'], 'are_dates': [{is_date}, false], 'first_values': [0, 0], "
    words += f"'values': {literal(VALUES)}}}"
    lists = (zip(*region, strict=True) for region in regions)
    asked = [f"_rule_text({', '.join(map(literal, own))}::double[], 1, {words})" for own in lists]
    return Warehouse(db).sql(f"select {', '.join(asked)}").iloc[0].tolist()


@pytest.mark.parametrize("is_date", [False, True])
def test_sql_words_each_branch_as_python_does(db, is_date):
    regions, due = [], []
    for test in TESTS:
        values = None if isinstance(test, Threshold) else VALUES
        for bounds in test.bounds(values):
            regions.append(bounds.conditions(0))
            assert Bounds.of(regions[-1]) == bounds
            text = bounds.text(Column("x", values, is_date))
            due.append(f"({text})" if " or " in text else text)
    assert worded(db, regions, is_date) == due


def test_sql_words_sets_and_sides(db):
    between, among = Bounds(1.0, 2.0, takes_unknown=True), Bounds(among=frozenset([0, 2]))
    either = among._replace(takes_unknown=True)
    regions = [
        between.conditions(0) + among.conditions(1),
        either.conditions(0) + among.conditions(1),
    ]
    assert worded(db, regions) == [
        "(x > 1 and x <= 2 or x is unknown) and y in (a, d'e)",
        "(x in (a, d'e) or x is unknown) and y in (a, d'e)",
    ]


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("seed", range(3))
def test_numpy_scores_rows_as_the_kernels_do(name, seed):
    rng = np.random.default_rng(seed)
    cells = np.column_stack([rng.integers(30, size=600), rng.integers(3, size=(600, 2))]) * 1.0
    labels = ((cells[:, 0] > 12) ^ (cells[:, 1] == 1) ^ (rng.random(600) < 0.1)).astype(int)
    cells[rng.random(cells.shape) < 0.15] = np.nan
    attributes = Attribute("x"), Attribute("u", VALUES), Attribute("v", VALUES)
    table = CodedTable(encode_table(cells, attributes, labels, 2), cells, attributes, ("no", "yes"))
    tree, rows = find_learner(name).on(table, Settings()).fit(np.arange(400)), np.arange(600)
    ours = to_portable(tree, table)
    stops = ours.stops(cells)
    assert ours.regions() == regions_of(tree, table.coded)
    assert len(set(stops)) > 2
    assert (stops == predict.route(tree, table.coded, rows)).all()
    due = predict.probabilities(tree, table.coded, rows)
    np.testing.assert_allclose(ours.shares(cells, stops), due, atol=1e-6)
    is_clear = np.abs(due[:, 0] - 0.5) > 1e-5
    assert (ours.predict(cells, stops) == predict.predict(tree, table.coded, rows))[is_clear].all()


def test_a_value_with_a_comma_is_quoted_in_a_set():
    column = ("job", ("Managers, Officials", "Sales"), False, False)
    assert Bounds(None, None, frozenset({0, 1}), frozenset(), False).text(column) == (
        "job in ('Managers, Officials', Sales)"
    )
