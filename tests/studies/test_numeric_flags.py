"""Every numeric flag of every command, found from their signatures, refuses nonsense by name."""

import inspect
import re
import shutil
import typing

import pytest
import typer
from studies.tables import table

from alstab import Warehouse
from alstab.cli.main import application
from support import alstab
from warehouses import fill_with_every_kind

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")

LARGEST = 1.7e308
NONSENSE = {int: ["-1", "1" + "0" * 30], float: ["-1", "nan", "inf"]}
# What a command needs besides, to get as far as it would with a sound value.
ARGUMENTS = {
    "add": "t.csv",
    "diff": "1 2",
    "evaluate": "m t.csv",
    "fit": "t.csv --name new",
    "import scores": "t.csv --study new --lower-is-better",
    "plot curve": "--dataset iris -o out.svg",
    "plot diff": "1 2 -o out.svg",
    "plot null": "-o out.svg",
    "plot ranks": "-o out.svg",
    "plot tradeoff": "-o out.svg",
    "plot tree": "1 -o out.svg",
    "plot verdicts": "-o out.svg",
    "predict": "m t.csv",
    "query compare": "qbag random",
    "query rules": "--study resample",
    "query splits": "--study resample",
    "report": "-o out.html",
    "run": "--study new --dataset iris --dry-run",
    "run --advantage": "null --study new --dry-run",
    "run --rows": "null --study new --dry-run",
    "run --separation": "null --study new --dry-run",
    "run --subsample-share": "resample --study new --dry-run",
    "run --trees": "ensembles --study new --dry-run",
    "run --trials": "null --study new --dry-run",
    "show": "1",
    "stability": "t.csv",
    "suggest": "pool.csv",
    "update": "m t.csv",
}


def numeric_flags(command, words=()):
    for name, below in getattr(command, "commands", {}).items():
        yield from numeric_flags(below, (*words, name))
    hints = typing.get_type_hints(inspect.unwrap(command.callback)) if command.callback else {}
    for parameter in command.params:
        if found := re.search(r"\b(int|float)\b", str(hints.get(parameter.name))):
            yield " ".join(words), parameter.opts[0], {"int": int, "float": float}[found[1]]


COMMANDS = typer.main.get_command(application())
FLAGS = list(numeric_flags(COMMANDS))


@pytest.fixture(scope="module")
def _folder(tmp_path_factory, _empty_file):
    folder = tmp_path_factory.mktemp("flags")
    fill_with_every_kind(shutil.copy(_empty_file, folder / "w.duckdb"))
    table(60).to_csv(folder / "t.csv", index=False)
    table(60).assign(**{"class": table(60)["class"][:30]}).to_csv(folder / "pool.csv", index=False)
    assert alstab("fit", folder / "t.csv", "--name", "m", "--db", folder / "w.duckdb").status == 0
    return folder


@pytest.fixture
def call(_folder, monkeypatch):
    monkeypatch.chdir(_folder)
    monkeypatch.setattr(typer.main, "get_command", lambda _app: COMMANDS)  # slow to build

    def call(command, flag, value, more=""):
        needed = ARGUMENTS.get(f"{command} {flag}", ARGUMENTS.get(command, ""))
        return alstab(*f"{command} {needed} {more} {flag}={value} --db w.duckdb".split())

    return call


def test_the_flags_are_found():
    assert {("run", "--epsilon", float), ("query ranks", "--round", int)} < set(FLAGS)


@pytest.mark.parametrize(("command", "flag", "kind"), FLAGS)
def test_a_negative_huge_or_undefined_value_is_refused_by_name(call, command, flag, kind):
    for value in NONSENSE[kind]:
        status, out, err = call(command, flag, value)
        assert (status, out) == (1, ""), value
        assert flag[2:] in err.splitlines()[-1].replace("_", "-"), value


@pytest.mark.parametrize(
    ("command", "more"),
    [("query scores", "--statistic runstab --measure region"), ("query rules", ""), ("diff", "")],
)
def test_a_query_takes_the_largest_epsilon_as_it_takes_any_that_spans_the_range(
    call, command, more
):
    def rows(epsilon):
        found = call(command, "--epsilon", epsilon, f"{more} --format json").rows()
        return [{key: row[key] for key in row if key != "epsilon"} for row in found]

    assert rows(LARGEST) == rows(1000) != []


def test_a_run_takes_the_largest_epsilon_wait_and_dkm_penalty(db):
    warehouse = Warehouse(db)
    warehouse.add(table())
    flags = (
        f"--epsilon 0 --epsilon 1000 --epsilon {LARGEST} --wait {LARGEST} --dkm-penalty {LARGEST}"
    )
    done = alstab("run", "resample", "--runs", 3, "--jobs", 1, *flags.split(), "--db", db)
    assert "Stored 6 runs" in done.err
    scores = warehouse.sql("from scores where measure = 'region' and criterion = 'entropy'")
    by_epsilon = scores.set_index("epsilon").score
    assert by_epsilon[LARGEST] == by_epsilon[1000] > by_epsilon[0]
    # No threshold is worth that penalty, which only DKM pays.
    with_thresholds = warehouse.sql(
        "from trees join regions using (tree_id) join region_tests using (region_id)"
        " where threshold is not null"
    )
    assert set(with_thresholds.criterion) == {"entropy"}
