"""Fills a warehouse with given results, so that statistics can be tested without growing trees."""

import numpy as np
import pandas as pd

from alstab.queries.published import published_rows
from alstab.storage.sql import scalar
from alstab.storage.studies import Study, save_study
from alstab.storage.write import insert_row, next_id, now

SAMPLERS = ("random", "qbag", "qboost", "bootlv", "uncert")
PAPER_DATASETS = [record["dataset"] for record in published_rows("errors")]
STATISTICS = [("error", None, None), ("size", None, None)] + [
    (statistic, measure, epsilon)
    for statistic in ("finalstab", "prevstab", "runstab")
    for measure, epsilon in [
        ("agreement", None),
        ("kappa", None),
        *(("region", epsilon) for epsilon in (0.0, 5.0, 10.0)),
    ]
]


def append(connection, table, records):
    frame = pd.DataFrame(records)
    connection.register("records", frame)
    connection.execute(f"insert into {table} by name from records")
    connection.unregister("records")


def add_folds(connection, study, cells, higher_is_better=False):
    """Store an imported study from (dataset, method, repetition, fold, score) rows."""
    methods = tuple(dict.fromkeys(cell[1] for cell in cells))
    study_id = save_study(connection, Study(study, "scores", methods))
    frame = pd.DataFrame(cells, columns=["dataset", "method", "repetition", "fold", "score"])
    frame = frame.assign(study_id=study_id, higher_is_better=higher_is_better)
    append(connection, "stored_imported_scores", frame)


def add_table(connection, study, table, higher_is_better=False):
    """Store an imported study from anything that makes a DataFrame of datasets by methods."""
    cells = [
        (str(dataset), str(method), None, None, score)
        for dataset, row in pd.DataFrame(table).iterrows()
        for method, score in row.items()
    ]
    add_folds(connection, study, cells, higher_is_better)


def add_series(connection, study, datasets):
    """Store a study's series as finished. Returns {(dataset, criterion, method): series_id}."""
    study_id = save_study(connection, study)
    first = next_id(connection, "stored_series", "series_id")
    ids = {dataset: dataset and _dataset_id(connection, dataset) for dataset in datasets}
    keys = [(d, c, m) for d in datasets for c in study.criteria for m in study.methods]
    frame = pd.DataFrame(
        [(first + n, ids[d], c, m) for n, (d, c, m) in enumerate(keys)],
        columns=["series_id", "dataset_id", "criterion", "method"],
    )
    frame = frame.assign(study_id=study_id, planned_runs=study.runs, scored_runs=study.runs)
    append(connection, "stored_series", frame)
    return dict(zip(keys, frame["series_id"], strict=True))


def add_active(connection, score, datasets=PAPER_DATASETS, name="active"):
    """Store an active study whose scores are score(dataset, criterion, method, *statistic)."""
    series = add_series(
        connection, Study(name, "active", SAMPLERS, ("entropy", "dkm"), 25), datasets
    )
    rows = [
        (series_id, *statistic, score(*key, *statistic), 0.002)
        for key, series_id in series.items()
        for statistic in STATISTICS
    ]
    columns = ["series_id", "statistic", "measure", "epsilon", "score", "standard_error"]
    append(connection, "cached_scores", pd.DataFrame(rows, columns=columns))
    return series


def add_error_curve(connection, series_id, errors):
    frame = pd.DataFrame({"score": errors, "iteration": np.arange(len(errors)) + 1})
    frame = frame.assign(labelled=10 * frame["iteration"], standard_error=0.01)
    append(connection, "cached_curves", frame.assign(series_id=series_id, statistic="error"))


def add_ensembles(connection, errors, datasets, methods, name="ensembles", trees=1000):
    """An ensemble study, where errors(dataset, method, scheme) counts ten folds of 1,000 rows."""
    study = Study(name, "ensembles", tuple(methods), ("entropy",), 20, settings={"trees": trees})
    rows = [
        (series_id, scheme, n // folds + 1, n % folds + 1, "error", count / 1000, 1000)
        for (dataset, _, method), series_id in add_series(connection, study, datasets).items()
        for scheme, folds in [("10-fold", 10), ("5x2", 2)]
        for n, count in enumerate(errors(dataset, method, scheme))
    ]
    columns = ["series_id", "scheme", "repetition", "fold", "statistic", "score", "tested"]
    append(connection, "cached_fold_scores", pd.DataFrame(rows, columns=columns))


def add_trials(connection, errors):
    """Store a null study from {(advantage, scheme): errors in 100 rows [trial, fold, learner]}."""
    trials = len(next(iter(errors.values())))
    study = Study("null", "null", ("c45",), ("entropy",), trials)
    [series_id] = add_series(connection, study, [None]).values()
    rows = [
        (series_id, trial + 1, advantage, scheme, n // folds + 1, n % folds + 1, 100, a, b)
        for (advantage, scheme), counts in errors.items()
        for folds in [10 if scheme == "10-fold" else 2]
        for trial in range(trials)
        for n, (a, b) in enumerate(counts[trial])
    ]
    columns = [
        "series_id",
        "run",
        "advantage",
        "scheme",
        "repetition",
        "fold",
        "tested",
        "errors_a",
        "errors_b",
    ]
    append(connection, "stored_trial_folds", pd.DataFrame(rows, columns=columns))


def _dataset_id(connection, name):
    known = scalar(connection, f"select dataset_id from stored_datasets where name = '{name}'")
    if known:
        return known
    dataset_id = next_id(connection, "stored_datasets", "dataset_id")
    empty = {"classes": [], "positive": [], "suites": [], "digest": "", "target": "", "source": ""}
    facts = {"dataset_id": dataset_id, "name": name, "row_count": 0, "added_at": now()}
    insert_row(connection, "stored_datasets", **facts, **empty)
    return dataset_id
