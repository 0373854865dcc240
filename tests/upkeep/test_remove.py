"""`alstab remove` deletes what is named, with all that depends on it, once it is confirmed."""

import os
import subprocess

import pytest

from alstab import Warehouse
from support import COMMAND, alstab
from warehouses import contents, file_digest

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")


def pairs(path):
    return set(map(tuple, Warehouse(path).sql("select study, dataset from scores").to_numpy()))


def test_a_dataset_goes_with_its_results_in_every_study(full):
    before = pairs(full)
    rows = alstab("remove", "--dataset", "iris", "--yes", "--db", full, "--format", "json").rows()
    assert [(row["item"], row["study"], row["units"]) for row in rows] == [
        ("dataset", None, None),
        ("results", "active", 4),
        ("results", "ensembles", 40),
    ]
    assert before - pairs(full) == {("active", "iris"), ("ensembles", "iris")}
    assert Warehouse(full).check()["passed"].all()


def test_removing_everything_leaves_no_row(full):
    warehouse = Warehouse(full)
    for study in warehouse.sql("from studies")["study"]:
        warehouse.remove(study=study)
    datasets = list(warehouse.sql("from datasets order by dataset")["dataset"])
    assert datasets == ["gappy", "held-out", "iris", "tic-tac-toe"]  # suggest's copies are gone
    warehouse.remove(datasets=datasets)
    tables = warehouse.sql("select table_name from duckdb_tables()")["table_name"]
    filled = " union ".join(f"select '{table}' as name from {table}" for table in tables)
    assert set(warehouse.sql(filled)["name"]) == {"alembic_version", "stored_facts"}


def test_both_flags_remove_only_those_results_and_a_run_brings_them_back(full, original):
    warehouse = Warehouse(full)
    warehouse.remove(study="active", datasets="iris")
    assert pairs(original) - pairs(full) == {("active", "iris")}
    assert warehouse.run(datasets="iris", jobs=1).units == 4
    assert contents(full) == contents(original)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--study", "active"], 1, "pass --yes"),
        (["--study", "active", "--dry-run", "--yes"], 0, ""),
        (["--yes"], 1, "--study, --dataset, --method, --model or --view"),
        (["--study", "actve", "--yes"], 1, "Did you mean 'active'"),
        (["--dataset", "iris", "--dataset", "x' or true --", "--yes"], 1, "There is no dataset"),
        (["--study", "null", "--dataset", "iris", "--yes"], 1, "no results"),
    ],
)
def test_nothing_goes_unless_it_is_known_and_confirmed(full, arguments, status, words):
    before = file_digest(full)
    result = alstab("remove", "--db", full, *arguments, stdin="y\n")
    assert (result.status, file_digest(full)) == (status, before)
    assert words in result.err


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
@pytest.mark.parametrize(("answer", "is_kept"), [(b"y\n", False), (b"\n", True)])
def test_a_terminal_is_asked(full, answer, is_kept):
    keyboard, terminal = os.openpty()
    os.write(keyboard, answer)
    command = [*COMMAND, "remove", "--study", "null", "--db", full]
    done = subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=120)
    os.close(keyboard)
    os.close(terminal)
    assert "[y/N]" in done.stderr
    assert ("null" in set(Warehouse(full).sql("from studies")["study"])) == is_kept
