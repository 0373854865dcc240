import csv
import functools

import numpy as np
import pytest

from alstab import AlstabError
from alstab.data.builtin import BUILTIN_NAMES, load_builtin
from alstab.data.suites import load_suite, recipes
from support import SHARED, UCI, load, needs_shared


def published(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@functools.cache
def suite(name):
    return {loaded.dataset.name: loaded for loaded in load_suite(name, UCI)}


@needs_shared
def test_the_ten_percent_rule_gives_the_papers_counts():
    rows = published(SHARED / "paper" / "recipes.csv")
    assert list(suite("dwyer-holte")) == [row["name"] for row in rows]
    for row in rows:
        loaded = suite("dwyer-holte")[row["name"]]
        dataset = loaded.dataset
        kept, attributes = dataset.complete_cases()
        positives = np.isin(np.array(dataset.classes)[dataset.labels[kept]], dataset.positive)
        due = [int(row[f"{what}_after"]) for what in ("rows", "attributes", "positives")]
        assert [len(kept), len(attributes), positives.sum()] == due, row["name"]
        assert set(dataset.positive) == set(row["positive_values"].split("|"))
        assert (dataset.suites, loaded.notes) == (("dwyer-holte",), [])


@needs_shared
def test_the_ensemble_suite_is_the_posters():
    table = published(SHARED / "paper" / "ensemble-table.csv")
    assert set(suite("ensembles")) == {row["dataset"].replace("krkp", "kr-vs-kp") for row in table}
    for loaded in suite("ensembles").values():
        assert (loaded.dataset.suites, loaded.dataset.positive) == (("ensembles",), ())
        assert loaded.notes == []
    assert len(suite("ensembles")["splice"].dataset.attributes) == 60
    assert len(suite("ensembles")["promoters"].dataset.attributes) == 57


@needs_shared
def test_a_dataset_of_both_suites_is_one_dataset():
    both = suite("ensembles").keys() & suite("dwyer-holte").keys()
    assert len(both) == 7
    for name in both:
        assert suite("ensembles")[name].dataset.digest == suite("dwyer-holte")[name].dataset.digest


@needs_shared
def test_every_reference_file_has_the_shape_of_its_manifest():
    for row in published(UCI / "MANIFEST.csv"):
        if row["name"] in {recipe["name"] for recipe in recipes("ensembles")}:
            dataset = suite("ensembles")[row["name"]].dataset
        else:
            dataset = load(UCI / row["file"]).dataset
            assert len(dataset.attributes) == int(row["attributes"])
        numeric = sum(values is None for _, values in dataset.attributes)
        found = len(dataset), numeric, np.isnan(dataset.cells).sum(), len(set(dataset.labels))
        due = tuple(int(row[key]) for key in ("rows", "numeric", "missing_cells", "classes"))
        assert (dataset.target, found) == (row["class_column"], due), row["name"]


@needs_shared
def test_enumerated_tic_tac_toe_is_the_uci_file():
    assert load_builtin("tic-tac-toe").digest == load(UCI / "tic-tac-toe.arff").dataset.digest


@needs_shared
def test_generators_match_the_class_means_of_published_samples():
    for name, file, tolerance in (("waveform", "waveform-21", 0.2), ("led-24", "led-24", 0.16)):
        ours, theirs = load_builtin(name), load(UCI / f"{file}.arff").dataset
        for code in range(len(ours.classes)):
            means = [data.cells[data.labels == code].mean(axis=0) for data in (ours, theirs)]
            assert np.abs(means[0] - means[1]).max() < tolerance, (name, code)


def test_threenorm_has_breimans_means():
    dataset, a = load_builtin("threenorm"), 2 / np.sqrt(20)
    first, second = (dataset.cells[dataset.labels == code] for code in (0, 1))
    assert (second * np.tile([1, -1], 10)).mean() == pytest.approx(a, abs=0.06)
    assert np.abs(first.mean(axis=1)).mean() == pytest.approx(a, abs=0.06)
    assert 0.35 < (first.mean(axis=1) > 0).mean() < 0.65


@pytest.mark.parametrize("name", BUILTIN_NAMES)
def test_a_built_in_dataset_is_the_same_by_every_way(name):
    direct, loaded = load_builtin(name), load(name)
    assert (loaded.dataset.digest, loaded.dataset.positive) == (direct.digest, direct.positive)
    assert direct.suites == ()
    assert len(direct.classes) == 2 or direct.positive == ()
    assert loaded.notes == []


def test_threenorm_needs_no_file(tmp_path):
    (loaded,) = load_suite("ensembles", tmp_path, only="threenorm")
    assert loaded.dataset.digest == load_builtin("threenorm").digest


def test_the_posters_name_for_kr_vs_kp():
    assert [recipe["name"] for recipe in recipes("ensembles", ["krkp", "kr-vs-kp"])] == ["kr-vs-kp"]


def test_missing_files_and_misspelt_names(tmp_path):
    with pytest.raises(AlstabError, match=r"lacks car\.arff, vote\.arff"):
        load_suite("ensembles", tmp_path, only=["car", "vote"])
    with pytest.raises(AlstabError, match="Did you mean 'german'"):
        recipes("dwyer-holte", "germen")
    with pytest.raises(AlstabError, match="Did you mean 'ensembles'"):
        recipes("ensemble")
