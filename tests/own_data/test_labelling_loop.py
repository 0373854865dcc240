"""`suggest` with labels typed into its batches, and before there are two classes."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from alstab import AlstabError, Warehouse
from support import alstab

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")


@pytest.fixture
def pool(parts, db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ALSTAB_DB", str(db))
    table = parts.assign(faulty=parts.faulty.where(parts.index < 40))
    table.to_csv("pool.csv", index=False)
    return table


def type_labels(parts, path):
    """Fill in a batch file's true labels, and return the positions of its rows in `parts`."""
    batch = pd.read_csv(path)
    batch.assign(faulty=parts.faulty[batch.row - 2].to_numpy()).to_csv(path, index=False, sep=";")
    return batch.row - 2


def test_typed_labels_give_the_rounds_that_an_edited_table_gives(parts, pool):
    before, flags = Path("pool.csv").read_bytes(), []
    for number in range(3):
        result = alstab("suggest", "pool.csv", "-o", f"{number}.csv", *flags)
        edited = Warehouse().suggest(pool, name="edited")
        assert (pd.read_csv(f"{number}.csv").row - 2).tolist() == edited.row.tolist()
        pool.loc[type_labels(parts, f"{number}.csv"), "faulty"] = parts.faulty
        flags = ["--labels", f"{number}.csv"]
    assert Path("pool.csv").read_bytes() == before
    fitted = alstab(*shlex.split(result.err.splitlines()[-1])[1:])
    assert "from 60 rows" in fitted.out, fitted.err


def test_labels_follow_their_rows_when_the_table_is_sorted(parts, pool):
    alstab("suggest", "pool.csv", "-o", "next.csv")
    pool.loc[type_labels(parts, "next.csv"), "faulty"] = parts.faulty
    pd.read_csv("pool.csv").sort_values("heat").to_csv("pool.csv", index=False)
    Warehouse().suggest("pool.csv", labels="next.csv")
    stored = Warehouse().dataset("pool@2").dropna()
    assert sorted(stored.to_numpy().tolist()) == sorted(pool.dropna().to_numpy().tolist())


def test_a_batch_of_another_table_is_refused(pool):
    batch = Warehouse().suggest("pool.csv").assign(faulty="no", heat=-5, width=77)
    with pytest.raises(AlstabError, match="no such row"):
        Warehouse().suggest("pool.csv", labels=batch)


@pytest.mark.parametrize("labelled", [0, 10])
def test_without_two_classes_the_batch_is_spread_over_the_table(db, labelled):
    labels = ["no"] * labelled + [None] * (100 - labelled)
    table = pd.DataFrame({"load": np.arange(100.0), "faulty": labels})
    picked = Warehouse(db).suggest(table, "faulty", batch=8)
    assert "spread over" in picked.attrs["notes"][-1]
    assert np.diff([labelled, *sorted(picked.load), 99]).max() <= 25
    assert picked.load.min() >= labelled


def test_labels_are_remembered_from_before_there_were_two_classes(db):
    table = pd.DataFrame({"load": np.arange(100.0), "faulty": None})
    first = Warehouse(db).suggest(table, "faulty", batch=4).assign(faulty="no")
    second = Warehouse(db).suggest(table, "faulty", batch=4, labels=first).assign(faulty="yes")
    assert not set(first.row) & set(second.row)
    assert Warehouse(db).suggest(table, "faulty", labels=second).attrs["rounds"][0]["labelled"] == 8


def test_distinct_rows_come_before_their_duplicates(db):
    known = pd.DataFrame({"load": range(0, 40, 2), "faulty": ["no"] * 10 + ["yes"] * 10})
    table = pd.concat([known, pd.DataFrame({"load": [19] * 50 + [1, 3, 5, 35]})], ignore_index=True)
    picked = Warehouse(db).suggest(table, "faulty", batch=7)
    assert sorted(picked.load[:5]) == [1, 3, 5, 19, 35]
    assert picked.row.nunique() == 7


def test_the_history_and_the_verdict_use_one_epsilon(parts, db):
    for count in (150, 200, 250, 300):
        picked = Warehouse(db).suggest(parts.assign(faulty=parts.faulty.where(parts.index < count)))
    [history] = (line for line in picked.attrs["findings"] if "round by round" in line)
    shown = [float(word.strip("%,.<>")) for word in history.split(": ")[1].split()]
    assert shown == pytest.approx(
        [100 * one["prevstab_5"] for one in picked.attrs["rounds"][1:]], abs=1
    )
