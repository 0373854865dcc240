"""What holds for every query: its SQL can be run again, and its tables can be read and printed."""

import io
import re
from contextlib import redirect_stderr, redirect_stdout

import duckdb
import pytest

from alstab import Warehouse
from alstab.cli.output import print_rows
from alstab.storage import catalog
from alstab.storage.store import Store
from alstab.warehouse import QUERIES
from looking import assert_compiles, needs_latex
from support import ROOT

# By label: the fixture of a warehouse, a query, and its options.
CASES = {
    "ranks": ("filled", "ranks", {}),
    "ranks against a control": ("filled", "ranks", {"statistic": "error", "control": "qbag"}),
    "ranks at another epsilon": ("full", "ranks", {"statistic": "runstab", "epsilon": 3}),
    "ranks of learners": (
        "full",
        "ranks",
        {"statistic": "error", "study": "learners", "across": "learners", "summary": "final"},
    ),
    "scores": ("filled", "scores", {}),
    "seconds": ("full", "scores", {"statistic": "seconds"}),
    "ensemble scores": (
        "full",
        "scores",
        {"statistic": "f1", "study": "ensembles", "scheme": "5x2"},
    ),
    "cv scores": ("full", "scores", {"study": "cv", "scheme": "5x2"}),
    "scores at 60 labels": ("full", "scores", {"methods": "random", "at_labels": 60}),
    "recall": ("full", "scores", {"statistic": "recall", "datasets": "iris"}),
    "curve": ("full", "curve", {}),
    "curve of recall": ("full", "curve", {"statistic": "recall", "datasets": "iris"}),
    "curve at another epsilon": ("full", "curve", {"statistic": "prevstab", "epsilon": 3}),
    "compare": (
        "full",
        "compare",
        {"a": "random", "b": "qbag", "statistic": "error", "rope": 0.01},
    ),
    "intelligibility": ("filled", "intelligibility", {}),
    "efficiency": ("full", "efficiency", {"target": 0.2}),
    "claims": ("filled", "claims", {}),
    "cv verdicts": ("full", "verdicts", {"study": "cv"}),
    "ensemble verdicts": ("full", "verdicts", {"statistic": "recall", "rope": 0.01}),
    "rejections": ("full", "rejections", {}),
    "rules": ("full", "rules", {"min_share": 0, "datasets": "iris"}),
    "splits": ("full", "splits", {"datasets": "iris"}),
    "drivers": ("full", "drivers", {"datasets": "iris"}),
    "cutoffs": ("full", "cutoffs", {"model": "risky"}),
    "classes": ("full", "classes", {"model": "flowers"}),
    "history": ("full", "history", {"model": "risky"}),
}
KEY = "study statistic measure epsilon"
COLUMNS = {
    "ranks": f"{KEY} criterion method average_rank better_than datasets chi2 f p_value alpha "
    "critical_difference",
    "scores": f"{KEY} dataset criterion method score rank standard_error",
    "curve": f"{KEY} dataset criterion method iteration labelled score",
    "compare": f"{KEY} wins ties losses t p_value",
    "intelligibility": "method threshold crossings size_ratio",
    "efficiency": "dataset method labelled ratio",
    "verdicts": "dataset method test statistic p_value verdict",
    "rejections": "advantage test rate rate_low rate_high",
    "claims": "claim published ours verdict rule source",
}


@pytest.fixture(scope="module")
def paths(full, filled):
    return {"full": full, "filled": filled}


@pytest.fixture(scope="module")
def results(paths):
    """The rows of each case. Each query is run once, for all the tests."""
    with Store(paths["full"]).read() as full, Store(paths["filled"]).read() as filled:
        connections = {"full": full, "filled": filled}
        return {
            label: QUERIES[name].run(connections[warehouse], **options)
            for label, (warehouse, name, options) in CASES.items()
        }


def printed(results, label, format):
    rows, out = results[label], io.StringIO()
    with redirect_stdout(out), redirect_stderr(io.StringIO()):
        print_rows(rows, format, QUERIES[CASES[label][1]].layout_for(rows))
    return out.getvalue()


def roughly(value):
    return pytest.approx(value) if isinstance(value, float) else value


def test_every_query_is_tried():
    assert {name for _, name, _ in CASES.values()} == set(QUERIES)


@pytest.mark.parametrize("label", CASES)
def test_the_sql_gives_the_rows_in_any_client(paths, results, label):
    rows, (warehouse, name, _) = results[label], CASES[label]
    assert rows.records
    assert set(COLUMNS.get(name, "").split()) <= set(rows.columns)
    assert not re.search(r"\b(stored|cached)_", rows.sql)
    with duckdb.connect(paths[warehouse], read_only=True) as connection:
        found = connection.execute(rows.sql).fetchall()
    assert found == [tuple(roughly(row[key]) for key in rows.columns) for row in rows.records]


def test_the_listed_macros_are_those_that_are_documented_or_printed(full, results):
    shown = (ROOT / "docs" / "sql.md").read_text("utf-8") + "".join(r.sql for r in results.values())
    catalogue = Warehouse(full).sql().query("kind == 'macro'")
    listed = {name.partition("(")[0] for name in catalogue.name}
    assert listed == set(re.findall(r"(\w+)\(", shown)) & set(catalog.macro_names())


@pytest.mark.parametrize("label", CASES)
def test_tables_fit_the_page(results, label):
    assert 40 < max(map(len, printed(results, label, "table").splitlines())) <= 100


@needs_latex
def test_latex_compiles(results, tmp_path):
    assert_compiles([printed(results, label, "latex") for label in CASES], tmp_path)
