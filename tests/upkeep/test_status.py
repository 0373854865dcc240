import duckdb
import pytest

from alstab import AlstabError, AlstabWarning, Sampler, Warehouse
from alstab.storage.spool import Spool
from alstab.storage.store import Store
from support import alstab


class Fragile(Sampler):
    """Fails on a table as small as iris, until a file is there."""

    name = "fragile"

    def __init__(self, needed):
        self.needed = needed

    def score(self, state):
        if not self.needed.exists() and len(state.cells) == 150:
            raise ZeroDivisionError("[bold]no[/bold] luck")
        return state.rng.random(len(state.pool))


def items(path, item):
    rows = alstab("status", "--db", path, "--format", "json").rows()
    return [
        {name: value for name, value in row.items() if value is not None and name != "item"}
        for row in rows
        if row["item"] == item
    ]


def test_it_lists_datasets_and_studies(original):
    assert {row["dataset"]: row for row in items(original, "dataset")}["iris"] == {
        "dataset": "iris",
        "row_count": 150,
        "attribute_count": 4,
        "class_count": 3,
    }
    studies = {row["study"]: row for row in items(original, "study")}
    assert studies["active"] == {
        "study": "active",
        "kind": "active",
        "datasets": 2,
        "planned_units": 12,  # iris has three classes, and so no DKM
        "stored_units": 12,
        "failed_units": 0,
        "is_finished": True,
    }
    assert studies["imported"]["datasets"] == 3
    assert all(row["is_finished"] for row in studies.values())
    assert items(original, "unfinished") == items(original, "spool") == []


@pytest.mark.parametrize("format", ["table", "csv", "markdown", "latex"])
def test_every_format_prints(original, format):
    result = alstab("status", "--db", original, "--format", format)
    assert result.status == 0
    assert "tic-tac-toe" in result.out
    assert "ensembles" in result.out


def test_an_empty_warehouse_says_what_to_do(db):
    result = alstab("status", "--db", db)
    assert (result.status, result.out) == (0, "")
    assert "alstab add" in result.err


def test_a_method_that_a_dataset_lacks_leaves_it_unfinished(full):
    Warehouse(full).run(datasets="tic-tac-toe", samplers="uncert")
    [row] = items(full, "unfinished")
    assert (row["dataset"], row["stored_units"], row["planned_units"]) == ("iris", 4, 6)


@pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")
def test_failed_tasks_are_shown_with_their_cause_until_a_retry_succeeds(full, tmp_path):
    warehouse, datasets = Warehouse(full), ["iris", "tic-tac-toe"]
    sampler = Fragile(tmp_path / "needed")
    with pytest.raises(AlstabError, match="2 of 6 runs failed"):
        warehouse.run(datasets=datasets, samplers=sampler)
    cause = "ZeroDivisionError: [bold]no[/bold] luck"
    failures = [(row["dataset"], row["run"], row["cause"]) for row in items(full, "failure")]
    assert [(name, run) for name, run, _ in failures] == [("iris", 1), ("iris", 2)]
    assert all(said.startswith(f"{cause} (test_status.py, line ") for _, _, said in failures)
    assert [row["failed_units"] for row in items(full, "unfinished")] == [2]
    assert cause in alstab("status", "--db", full).out

    sampler.needed.touch()
    assert warehouse.run(datasets=datasets, samplers=sampler).units == 2
    assert items(full, "failure") == items(full, "unfinished") == []


def test_waiting_results_are_counted_even_while_the_file_is_held(full):
    Spool(Store(full)).add(b"")
    with pytest.warns(AlstabWarning, match="holds 1 result"):
        assert Warehouse(full).status()["waiting_units"].sum() == 1
    with duckdb.connect(full), pytest.raises(AlstabError, match=r"is held by.*holds 1 result"):
        Warehouse(full).status()
