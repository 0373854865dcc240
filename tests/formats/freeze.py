"""Freezes a warehouse, models and pickles of this format, with answers: `make freeze-format`.

Run it once for each new format, and pin its files in test_released_files.py. A released format's
folder must never be made again.
"""

import json
import lzma
import tempfile
import warnings
from pathlib import Path

import duckdb
import pandas as pd

from alstab import Warehouse
from alstab.storage import catalog
from alstab.storage.sql import column, identifier
from formats import estimators
from formats.answers import answer
from models.machines import machines
from warehouses import (
    change,
    fill_with_every_kind,
    fill_with_groups_and_risks,
    fill_with_the_later_kinds,
    gappy_iris,
)

_A_FAILURE = """
    update stored_series set planned_runs = 4 where method = 'halves' and criterion = 'entropy';
    insert into stored_failures
    select series_id, 4, 'MemoryError: ', now(), null from stored_series
    where method = 'halves' and criterion = 'entropy'
"""


_OF_SETS = {
    "attribute": "type",
    "values": ["L", "M"],
    "children": [
        {
            "attribute": "wear",
            "threshold": 150,
            "unknown": 0,
            "children": [{"class": "ok"}, {"class": "failed"}],
        },
        {"class": "ok"},
    ],
}


def graded_machines(rows, seed=0):
    """Machines with an ordered category and a column of blanks, which both bear on failing."""
    table = machines(rows, seed, unknown=0.05)
    grades = pd.cut(table.pop("heat"), [-1, 30, 60, 85, 100], labels=["low", "mid", "high", "top"])
    return table.assign(
        grade=grades, sensor=(table.wear % 7).where((table.state == "ok") | (table.index % 3 > 0))
    )


def rows_for(model):
    return graded_machines(150, seed=2) if model == "graded" else gappy_iris()


def fill_with_examined_tables(path):
    """Store what format 0004 added: tests of sets and blanks, baselines, and disjoint runs."""
    warehouse, table = Warehouse(path), graded_machines(600)
    with warnings.catch_warnings(action="ignore"):
        warehouse.fit(table, "state", name="graded", budget=0.2, baselines=True)
        later = graded_machines(600, seed=1)
        warehouse.evaluate(
            "graded", later.assign(state=later.state.mask(later.type == "H", "failed"))
        )
        warehouse.add(table, target="state", name="machines")
        few = {"samplers": ["random", "margin"], "learners": "stable", "min_batch": 50}
        warehouse.run(study="disjoint", datasets="machines", disjoint=True, runs=2, jobs=1, **few)
        warehouse.import_trees(
            [_OF_SETS, _OF_SETS["children"][0]], dataset="machines", method="sets"
        )
        warehouse.report(path.with_name("graded.html"), models="graded")
    return path


def questions(connection):
    """Yield the queries to record. They name their columns, so a later release may add more."""
    first, second = column(
        connection,
        "select tree_id from trees where study = 'active' and dataset = 'iris' and iteration = 3"
        " order by sampler, run limit 2",
    )
    pair = f"{first}, {second}"
    series = column(connection, "select series_id from series where runs > 1 order by all")
    [digest] = column(connection, "select digest from model_evaluations where model = 'flowers'")
    for source in [
        *catalog.view_names(),
        f"agreement({pair})",
        f"region_stability({pair}, at_epsilon := 20)",
        f"shared_regions({pair}, at_epsilon := 20)",
        f"region_recurrence({first})",
        f"series_stability({series})",
        "curves_at(7.5)",
        "scores_at(7.5, in_study := 'active')",
        "rules_at(5)",
        "suggest_rounds('suggest-field')",
        "rejections_of('null', 0.05)",
        "verdicts_of('fold_tests', 0.05, 'holm')",
        "efficiency_of('curves', 'random')",
        "intelligibility_of('scores', 'random')",
        "overlap_scores()",
        "changed_rules('flowers', 1, 2)",
        f"evaluated_rules('flowers', 1, '{digest}')",
    ]:
        names = map(identifier, column(connection, f"describe from {source}"))
        yield f"select {', '.join(names)} from {source}"
    yield "select critical_difference(5, 16, 0.05), chi2_tail(3, 2), f_tail(2, 3, 9)"


def _freeze_model(warehouse, folder):
    """Write three models as JSON, with what each predicts for `rows_for` it."""
    for suffix, name in {"": "flowers@1", "-2": "risky", "-3": "graded"}.items():
        model = warehouse.model(name)
        (folder / f"model{suffix}.json").write_text(model.to_json() + "\n", "utf-8")
        with warnings.catch_warnings(action="ignore"):
            predicted = {
                "classes": model.predict(rows := rows_for(name)),
                "rules": model.rules(rows),
            }
        lists = {name: values.tolist() for name, values in predicted.items()}
        (folder / f"predicted{suffix}.json").write_text(json.dumps(lists) + "\n", "utf-8")


def freeze(folder):
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        path = fill_with_every_kind(Path(scratch) / "frozen.duckdb")
        fill_with_groups_and_risks(fill_with_the_later_kinds(path))
        change(fill_with_examined_tables(path), _A_FAILURE)
        _freeze_model(Warehouse(path), folder)
        estimators.freeze(folder, estimators.fitted(path.with_name("estimators.duckdb")))
        with duckdb.connect(path, read_only=True) as connection:
            answers = {query: answer(connection, query) for query in questions(connection)}
            tables = column(connection, "select table_name from duckdb_tables()")
            empty = [name for name in tables if not column(connection, f"from {name} limit 1")]
            assert not empty, f"no migration would be tested on {empty}"
        (folder / "warehouse.xz").write_bytes(lzma.compress(path.read_bytes(), preset=9))
    assert all(found["rows"] for found in answers.values()), "an empty answer tests nothing"
    (folder / "answers.json").write_text(json.dumps(answers, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    freeze(Path(__file__).with_name(catalog.REVISIONS[-1]))
