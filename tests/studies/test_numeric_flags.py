"""Every numeric flag of every command, found from their signatures, refuses nonsense by name."""

import inspect
import re
import typing

import pytest
import typer
from studies.tables import table

from alstab.cli.main import application
from support import alstab
from warehouses import fill_with_every_kind

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")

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
    "run": "--study new --dataset iris",
    "run --advantage": "null --study new",
    "run --rows": "null --study new",
    "run --separation": "null --study new",
    "run --subsample-share": "resample --study new",
    "run --trees": "ensembles --study new",
    "run --trials": "null --study new",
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
def _folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flags")
    fill_with_every_kind(folder / "w.duckdb")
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
    ("command", "flag", "more"),
    [
        ("run", "--epsilon", "--study wide --runs 2 --sampler random"),
        ("run", "--wait", "--study patient --runs 1 --sampler random"),
        ("run", "--dkm-penalty", "--study dear --runs 1 --sampler random --dataset tic-tac-toe"),
        ("query scores", "--epsilon", "--statistic runstab"),
        ("query rules", "--epsilon", ""),
        ("diff", "--epsilon", ""),
    ],
)
def test_a_flag_without_an_upper_bound_takes_the_largest_number(call, command, flag, more):
    done = call(command, flag, "1.7e308", more)
    assert done.status == 0, done.err
