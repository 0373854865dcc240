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

from alstab import Warehouse
from alstab.storage import catalog
from alstab.storage.sql import column, identifier
from formats import estimators
from formats.answers import answer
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
        "changed_rules('flowers', 1, 2)",
        f"evaluated_rules('flowers', 1, '{digest}')",
    ]:
        names = map(identifier, column(connection, f"describe from {source}"))
        yield f"select {', '.join(names)} from {source}"
    yield "select critical_difference(5, 16, 0.05), chi2_tail(3, 2), f_tail(2, 3, 9)"


def _freeze_model(warehouse, folder):
    """Write two models as JSON, with what each predicts for `gappy_iris`."""
    for suffix, name in {"": "flowers@1", "-2": "risky"}.items():
        model = warehouse.model(name)
        (folder / f"model{suffix}.json").write_text(model.to_json() + "\n", "utf-8")
        with warnings.catch_warnings(action="ignore"):
            predicted = {"classes": model.predict(gappy_iris()), "rules": model.rules(gappy_iris())}
        lists = {name: values.tolist() for name, values in predicted.items()}
        (folder / f"predicted{suffix}.json").write_text(json.dumps(lists) + "\n", "utf-8")


def freeze(folder):
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        path = fill_with_every_kind(Path(scratch) / "frozen.duckdb")
        change(fill_with_groups_and_risks(fill_with_the_later_kinds(path)), _A_FAILURE)
        _freeze_model(Warehouse(path), folder)
        estimators.freeze(folder, estimators.fitted(path.with_name("estimators.duckdb")))
        with duckdb.connect(path, read_only=True) as connection:
            answers = {query: answer(connection, query) for query in questions(connection)}
        (folder / "warehouse.xz").write_bytes(lzma.compress(path.read_bytes(), preset=9))
    assert all(found["rows"] for found in answers.values()), "an empty answer tests nothing"
    (folder / "answers.json").write_text(json.dumps(answers, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    freeze(Path(__file__).with_name(catalog.REVISIONS[-1]))
