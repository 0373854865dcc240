"""`alstab check` passes a sound warehouse, and catches each kind of planted damage."""

import json

import pytest

from alstab import Warehouse
from alstab.upkeep import check as upkeep_check
from support import alstab
from warehouses import change, file_digest


def first(table, key, condition="true"):
    return f"{key} = (select min({key}) from {table} where {condition})"


def flipped(bitmap, place):
    return f"set_bit({bitmap}, {place}, 1 - get_bit({bitmap}, {place}))"


A_BITMAP = first("stored_regions", "region_id", "cover is not null")
A_LIST = first("stored_regions", "region_id", "len(members) > 0")
A_TREE = first("stored_trees", "tree_id")
A_ROW = "rowid = (select min(rowid) from {0})"


def doubled(table):
    return f"insert into {table} from {table} limit 1"


def less_a_row(table):
    return f"delete from {table} where {A_ROW.format(table)}"


def altered(table, assignment):
    return f"update {table} set {assignment} where {A_ROW.format(table)}"


# name: (the damage, the check that must catch it, what it must say)
DAMAGE = {
    "an example in two regions and one in none": (
        "update stored_regions set members = list_transform(members, lambda m: (m + 1) % 50)"
        f" where {A_LIST}",
        "trees",
        "do not partition",
    ),
    "a bit flipped in a region": (
        f"update stored_regions set cover = {flipped('cover', 0)} where {A_BITMAP}",
        "trees",
        "support",
    ),
    "an example beyond the evaluation set": (
        f"update stored_regions set members = members[2:] || [99999] where {A_LIST}",
        "trees",
        "do not partition",
    ),
    "unrouted examples forgotten": (
        "update stored_trees set unrouted = null",
        "trees",
        "do not partition",
    ),
    "a prediction flipped": (
        f"update stored_trees set predicted = [{flipped('predicted[1]', 7)}] || predicted[2:]"
        f" where {A_TREE}",
        "trees",
        "another class than its region",
    ),
    "a region's class changed": (
        f"update stored_regions set class_code = (class_code = 0)::integer where {A_BITMAP}",
        "trees",
        "another class than its region",
    ),
    "predictions of the wrong length": (
        f"update stored_trees set predicted = ['10101010'::bit, '10101010'::bit] where {A_TREE}",
        "trees",
        "another evaluation set",
    ),
    "a region lost": (f"delete from stored_regions where {A_BITMAP}", "trees", "no region"),
    "a stray region": (
        "insert into stored_regions select * replace (10000000 as region_id) from stored_regions"
        " limit 1",
        "trees",
        "belongs to no tree",
    ),
    "a score changed": (
        altered("cached_scores", "score = score + 1e-6"),
        "scores",
        "cached_scores",
    ),
    "a score made NaN": (altered("cached_scores", "score = 'nan'"), "scores", "cached_scores"),
    "a curve's point lost": (less_a_row("cached_curves"), "scores", "cached_curves"),
    "a fold's error changed": (
        altered("cached_fold_scores", "score = score + 0.1"),
        "scores",
        "cached_fold_scores",
    ),
    "a tree twice": (doubled("stored_trees"), "duplicates", "stored_trees"),
    "a unit twice": (doubled("stored_units"), "duplicates", "stored_units"),
    "an imported score twice": (doubled("stored_imported_scores"), "duplicates", "imported"),
    "a unit's record lost": (less_a_row("stored_units"), "orphans", "stored_units lacks"),
    "a series lost": (less_a_row("stored_series"), "orphans", "stored_series lacks"),
    "a dataset's record lost": (
        "delete from stored_datasets where name = 'gappy'",
        "orphans",
        "stored_datasets lacks",
    ),
    "a tree lost": (f"delete from stored_trees where {A_TREE}", "gaps", "lacks an iteration"),
    "a fold lost": (less_a_row("stored_folds"), "gaps", "without its results"),
    "a trial's fold lost": (less_a_row("stored_trial_folds"), "gaps", "lacks a fold"),
    "a split lost": (less_a_row("stored_splits"), "gaps", "no evaluation set"),
    "a value changed": (altered("stored_values", "value = value + 1"), "datasets", "iris"),
    "a label lost": (less_a_row("stored_labels"), "datasets", "iris"),
    "an evaluation label flipped": (
        altered("stored_splits", f"actual = [{flipped('actual[1]', 0)}] || actual[2:]"),
        "splits",
        "other classes",
    ),
    "an evaluation example trained on": (
        altered("stored_splits", "training_examples = training_examples || examples[:1]"),
        "splits",
        "twice",
    ),
}


def test_a_sound_warehouse_passes_and_is_unchanged(full):
    before = file_digest(full)
    rows = alstab("check", "--db", full, "--format", "json").rows()
    assert len(rows) == 7
    assert all(row["passed"] and row["problems"] == 0 for row in rows)
    assert file_digest(full) == before


def test_an_empty_warehouse_passes(db):
    assert Warehouse(db).check()["passed"].all()


def run_only(check, monkeypatch):
    """Leave out the other checks, since recomputing the scores takes most of a second."""
    monkeypatch.setattr(upkeep_check, "_CHECKS", {check: upkeep_check._CHECKS[check]})


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_caught(full, monkeypatch, name):
    sql, check, words = DAMAGE[name]
    change(full, sql)
    run_only(check, monkeypatch)
    details = Warehouse(full).check().query("not passed").detail.tolist()
    assert any(words in detail for detail in details), details


def test_every_check_finishes_on_a_warehouse_with_all_the_damage(full):
    change(full, ";".join(sql for sql, _, _ in DAMAGE.values()))
    result = alstab("check", "--db", full, "--format", "json")
    assert result.status == 1
    assert result.err.startswith("Error: Found")
    failed = {row["check"] for row in json.loads(result.out) if not row["passed"]}
    assert failed == {check for _, check, _ in DAMAGE.values()}


def test_damage_is_placed_however_the_trees_are_read(full, monkeypatch):
    monkeypatch.setattr(upkeep_check, "_REGIONS_PER_READ", 1)
    run_only("trees", monkeypatch)
    last = "(select max(tree_id) from trees where dataset = 'tic-tac-toe')"
    change(full, f"update stored_trees set predicted = [~predicted[1]] where tree_id = {last}")
    found = Warehouse(full).check()
    assert found[["study", "dataset", "problems"]].to_numpy().tolist() == [
        ["active", "tic-tac-toe", 1]
    ]


def test_corrupt_bytes_are_reported_without_a_traceback(full):
    with full.open("r+b") as file:
        for block in range(1, full.stat().st_size // 2**18):
            file.seek(block * 2**18 + 20_000)
            file.write(b"rot")
    result = alstab("check", "--db", full)
    assert result.status == 1
    assert "damaged" in result.err
