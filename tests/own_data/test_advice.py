"""What `stability` tells people, and the commands that it gives them."""

import shlex

import numpy as np
import pandas as pd
import pytest

from alstab import Warehouse
from alstab.text import told_apart
from support import alstab, alstab_process

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")


@pytest.fixture
def rare():
    """No region has a majority of failures, though one has nearly all of them."""
    rng = np.random.default_rng(0)
    load = rng.integers(20, size=2400)
    fails = rng.random(2400) < np.where(load >= 17, 0.25, 0.003)
    return pd.DataFrame({"load": load, "state": np.where(fails, "failed", "ok")})


def test_trees_that_ignore_a_rare_class_are_not_called_stable(rare, db):
    plain, even = (
        Warehouse(db).stability(rare, "state", runs=5, balance=balance, jobs=1)
        for balance in (False, True)
    )
    assert plain.criterion.tolist() == ["entropy", "dkm", "stable"]
    assert plain.region_stability[0] == 1
    said = plain.attrs["findings"]
    assert said[0].startswith("The class failed is rare")
    assert "--balance" in said[-1]
    assert "rules are stable" not in " ".join(said)
    assert even.recall.min() > 0.7
    assert "do not rely" not in even.attrs["findings"][-1]


@pytest.mark.parametrize("name", ["-a/b c", "2"])
def test_every_printed_command_works_as_printed(rare, tmp_path, monkeypatch, db, name):
    monkeypatch.chdir(tmp_path)
    rare.to_csv("t.csv", index=False, sep="|")
    flags = ["--name", name, "--db", db, "--target", "state", "--separator", "|", "--balance"]
    result = alstab("stability", "t.csv", *flags, "--runs", 3, "--learner", "dkm", "--jobs", 1)
    assert result.out.index("failed  load") < result.out.index("ok  ")
    printed = [
        shlex.split(line)[1:] for line in result.err.splitlines() if line.startswith("  alstab")
    ]
    assert [words[0] for words in printed] == ["query", "query", "show", "fit"]
    for words in printed:
        followed = alstab(*words)
        assert (followed.status, "load" in followed.out) == (0, True), followed.err


@pytest.mark.parametrize("is_shifted", [False, True])
def test_by_says_whether_sampling_alone_explains_the_difference(parts, db, is_shifted):
    parts["month"] = np.resize(["2024/01", "2024/02"], len(parts))
    if is_shifted:
        parts.loc[(parts.month == "2024/02") & (parts.heat < 40), "faulty"] = "yes"
    answer = Warehouse(db).stability(
        parts, "faulty", by="month", learners="dkm", name="a/b", jobs=1
    )
    assert ("seem to differ" in " ".join(answer.attrs["findings"])) == is_shifted
    assert Warehouse(db).sql("from datasets").dataset.tolist() == ["a/b"]
    assert Warehouse(db).show("a/b/by/dkm/2024/02").attrs["trees"][0]["label"] == "2024/02"


def test_two_figures_that_differ_are_never_rounded_into_one():
    assert told_apart(0.2449, 0.2412) == ["24.5%", "24.1%"]
    assert told_apart(0.0401, 0.04, None) == ["4.01%", "4.00%", ""]
    assert told_apart(0.5, 0.5, 0.9) == ["50%", "50%", "90%"]


def test_a_repeated_flag_is_noted(db):
    result = alstab("query", "ranks", "--study", "a", "--study=b", "--db", db)
    assert "--study takes one value here" in result.err


def test_output_is_utf8_whatever_the_console_asks_for(db, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    result = alstab_process(
        "sql", "select 1 as ΔT", "--format", "csv", "--db", db, encoding="utf-8"
    )
    assert result.out == "ΔT\n1\n"
