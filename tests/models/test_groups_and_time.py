import json

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import GroupKFold, cross_val_score

from alstab import AlstabError, StableTreeClassifier
from alstab.data.splitter import intraclass_correlation
from alstab.kernels.stable.grower import StableGrower
from alstab.learners.precompile import load_kernels
from models.machines import machines
from support import alstab


def visits(count=120, each=8, seed=0, first=0):
    """The class is noise, but the same for all of a patient's visits."""
    rng = np.random.default_rng(seed)
    own = np.repeat(np.arange(count), each)
    return pd.DataFrame(
        {
            "patient": [f"p{one + first}" for one in own],
            "age": rng.uniform(20, 80, count).round(1)[own],
            "mass": rng.uniform(50, 99, count).round(1)[own],
            "pulse": rng.integers(50, 99, len(own)),
            "state": rng.choice(["ill", "well"], count)[own],
        }
    )


def timed(rows=600, seed=0, start="2024-01-01"):
    days = pd.Timestamp(start) + pd.to_timedelta(np.arange(rows) // 10, "D")
    return machines(rows, seed).assign(day=days.strftime("%Y-%m-%d"))


def notes(frame):
    return " ".join(frame.attrs["notes"])


@pytest.fixture
def fitted_rows(monkeypatch):
    """For each tree that is grown, its rows and their weights."""
    load_kernels(["stable", "anchored", "risk"])  # which grows some tiny trees, once
    calls, fit = [], StableGrower.fit

    def watched(self, rows, repeats=None, **given):
        calls.append((rows, repeats))
        return fit(self, rows, repeats, **given)

    monkeypatch.setattr(StableGrower, "fit", watched)
    return calls


def test_noise_by_group_gives_a_tiny_tree_and_the_error_of_chance(warehouse):
    optimistic = warehouse.fit(visits(), "state", name="a", drop="patient", independent=True)
    honest = warehouse.fit(visits(), "state", name="b", group="patient")
    assert optimistic.attrs["metrics"]["error"] < 0.2
    with pytest.raises(AlstabError, match="--group 'patient'"):
        warehouse.fit(visits(), "state", name="c", drop="patient")
    assert 0.4 < honest.attrs["metrics"]["error"] < 0.65
    assert len(honest) <= 5 < len(optimistic) / 5
    assert not honest.attrs["drivers"]
    assert (honest["tested"] <= honest["row_count"] / 7).all()
    assert warehouse.check().passed.all()


def test_a_fold_model_never_meets_the_groups_that_it_predicts_even_after_updates(
    warehouse, fitted_rows
):
    batches = [visits(40, 3), visits(40, 2, seed=1, first=20), visits(30, 2, seed=2, first=50)]
    warehouse.fit(batches[0], "state", name="m", group="patient")
    seen = []
    for version, batch in enumerate(batches, 1):
        if version > 1:
            fitted_rows.clear()
            warehouse.update("m", batch)
        patients = pd.concat(batches[:version]).patient.to_numpy()
        fold_models = [set(patients[rows]) for rows, _ in fitted_rows[1:-20]]  # then the resamples
        held = [set(patients) - learnt for learnt in fold_models]
        assert sorted(name for part in held for name in part) == sorted(set(patients))
        assert all(any(before <= now for now in held) for before in seen)
        seen = held


def test_no_fold_model_has_a_say_from_a_later_row_even_after_updates(warehouse):
    warehouse.fit(timed(), "state", name="m", time="day")
    warehouse.update("m", timed(200, 1, "2024-03-01"))
    warehouse.update("m", timed(300, 2, "2024-02-10"), window=2)  # partly late arrivals
    for row in warehouse.sql("from stored_models where model = 'm'").itertuples():
        times = warehouse.sql(
            "select at_time from stored_labels join stored_datasets using (dataset_id) where "
            f"name in {list(row.batches)}"
        )["at_time"]
        untils = [json.loads(tree)["until"] for tree in row.fold_trees]
        tested = warehouse.sql(
            f"select tested from models where model = 'm' and version = {row.version}"
        ).tested[0]
        assert untils == sorted(set(untils))
        assert tested == (times > untils[0]).sum() < len(times)
    assert warehouse.check().passed.all()


def test_dates_print_as_dates(warehouse):
    frame = timed().assign(state=lambda own: np.where(own.day > "2024-02-03", "failed", "ok"))
    rules = warehouse.fit(frame, "state", name="m", independent=True)
    assert "day > 2024-02-03" in set(rules.text)


@pytest.mark.parametrize(
    ("change", "flags", "words"),
    [
        ({"day": lambda own: own.day.mask(own.index == 4)}, {"time": "day"}, "every row"),
        ({"day": "2024-01-01"}, {"time": "day"}, "more values"),
        ({"day": "x"}, {"group": "day"}, "more values"),
        ({}, {"time": "type"}, "dates or numbers"),
        ({}, {"group": "state"}, "is the target"),
        ({}, {"group": "dya"}, "day"),
        ({"day": ["01/02/2024", "03/02/2024"] * 300}, {"time": "day"}, "--dates"),
    ],
)
def test_bad_groups_and_times_name_the_cure(warehouse, change, flags, words):
    with pytest.raises(AlstabError, match=words):
        warehouse.fit(timed().assign(**change), "state", name="m", **flags)


@pytest.mark.parametrize("role", ["group", "time"])
@pytest.mark.parametrize("day", ["2024-01-01", "2024-02-29"])
def test_a_class_in_one_group_or_period_fits_with_a_note(warehouse, role, day):
    frame = timed().assign(state=lambda own: np.where(own.day == day, "failed", "ok"))
    frame.to_csv("t.csv", index=False)
    result = alstab("fit", "t.csv", "--target", "state", f"--{role}", "day")
    assert result.status == 0
    assert "lie in one" in " ".join(result.err.split())


def test_evaluate_needs_the_group_and_predict_does_not(warehouse):
    warehouse.fit(visits(), "state", name="m", group="patient")
    later = visits(seed=1).drop(columns="patient")
    assert len(warehouse.predict("m", later)) == len(later)
    with pytest.raises(AlstabError, match="--group 'patient'"):
        warehouse.evaluate("m", later)


def test_studies_keep_groups_whole_and_go_forward_in_time(warehouse):
    warehouse.add(visits(), target="state", name="visits", group="patient")
    warehouse.add(timed(), target="state", name="timed", time="day")
    warehouse.run("cv", classifiers=["stable", "entropy"], jobs=1)
    folds = warehouse.sql("from fold_predictions join examples using (dataset, example)")
    own, forward = (folds[folds.dataset == name] for name in ("visits", "timed"))
    assert own.groupby(["scheme", "repetition", "in_group"]).fold.nunique().eq(1).all()
    assert set(forward.scheme) == {"forward"}
    assert forward.sort_values("at_time").fold.is_monotonic_increasing
    honest = warehouse.stability(visits(), "state", name="v", group="patient", runs=3, jobs=1)
    assert (honest.error > 0.35).all()


def test_the_estimator_takes_groups_also_by_routing():
    frame = visits()
    X, y, groups = frame[["age", "mass", "pulse"]], frame.state, frame.patient
    assert StableTreeClassifier().fit(X, y, groups=groups).get_n_leaves() <= 5
    alone = StableTreeClassifier().fit(X, y, groups=np.arange(len(y)))
    assert alone.to_dict() == StableTreeClassifier().fit(X, y).to_dict()
    with sklearn.config_context(enable_metadata_routing=True):
        routed = StableTreeClassifier().set_fit_request(groups=True)
        leaves = cross_val_score(
            routed,
            X,
            y,
            cv=GroupKFold(3),
            params={"groups": groups},
            scoring=lambda tree, *_: tree.get_n_leaves(),
        )
    assert leaves.max() <= 6


def test_the_correlation_in_groups_is_that_of_all_pairs():
    rng = np.random.default_rng(0)
    units = rng.integers(12, size=90)
    codes = np.where(rng.random(90) < 0.6, units % 3, rng.integers(3, size=90))
    together, alike = (np.equal.outer(one, one)[np.triu_indices(90, 1)] for one in (units, codes))
    chance = alike[~together].mean()
    assert intraclass_correlation(units, codes) == pytest.approx(
        (alike[together].mean() - chance) / (1 - chance)
    )
