"""Kills each command that writes, at the moments when its files change.

After a kill `check` must pass, and each file must be in its old state or its new. A study may also
be part done. The same command again must reach the new state, and leave no other file.
"""

import argparse
import hashlib
import lzma
import multiprocessing
import os
import random
import shlex
import shutil
import signal
import sys
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

import duckdb
from common import show
from own_table import made_up

from alstab import Warehouse
from alstab.cli.main import main as command_line
from alstab.learners import precompile
from alstab.registry import LEARNERS

STUDY = "run --sampler random --sampler uncert --learner dkm --min-batch 50 --jobs 1"
BEGINNING = [
    "add a.csv --db other.duckdb --name far",
    f"{STUDY} --runs 2 --db other.duckdb",
    "add a.csv",
    f"{STUDY} --runs 2",
    "fit a.csv --name m --positive yes --budget 30%",
]
STUDIES = {
    "run": f"{STUDY} --runs 3",
    "run --redo": "run --redo uncert --jobs 1",
    "stability": "stability b.csv --runs 2 --jobs 1",
}
COMMANDS = STUDIES | {
    "add": "add b.csv",
    "fit": "fit b.csv --name n",
    "fit --replace": "fit b.csv --name m --replace",
    "update": "update m b.csv",
    "evaluate": "evaluate m b.csv",
    "suggest": "suggest pool.csv -o next.csv",
    "import scores": "import scores scores.csv --study mine --higher-is-better",
    "merge": "merge other.duckdb",
    "remove --method": "remove --method uncert --yes",
    "remove --dataset": "remove --dataset a --yes",
    "remove --model": "remove --model m --yes",
    "predict": "predict m b.csv -o scored.csv",
    "export": "export out --view trees --replace",
    "report": "report --model m -o report.html",
    "an upgrade": "status --db old.duckdb",
}
_RELEASED = Path(__file__).parents[1] / "tests" / "formats" / "0002" / "warehouse.xz"
_STEADY_COLUMNS = """
    select table_name, string_agg('"' || column_name || '"') from duckdb_columns()
    where table_name similar to '(stored|cached|alembic)_.*' and table_name <> 'stored_outputs'
        and data_type not like 'TIMESTAMP%'
        and column_name not in ('seconds', 'choosing', 'training')
    group by all
"""
_forking = multiprocessing.get_context("fork")  # so that each command is spared its imports


def apart(function: Callable[..., Any], *arguments: object) -> Any:
    """DuckDB's threads would not survive a fork, so this process never starts any."""
    with _forking.Pool(1) as pool:
        return pool.apply(function, arguments)


def obey(line: str) -> None:
    sys.argv[1:] = shlex.split(line)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    command_line()


def files() -> dict[str, tuple[int, int]]:
    found = {}
    for folder, inner, names in os.walk("."):
        for path in (Path(folder, name) for name in inner + names):
            with suppress(FileNotFoundError):
                found[str(path)] = (facts := path.stat()).st_size, facts.st_mtime_ns
    return found


def watch(line: str, fatal_change: int = 0, delay: float = 0) -> tuple[int, int | None]:
    """Run a command. Says how often its files were seen to change, and how it ended."""
    seen, changes = files(), 0
    (process := _forking.Process(target=obey, args=[line])).start()
    while process.is_alive():
        if seen != (seen := files()) and (changes := changes + 1) == fatal_change:
            time.sleep(delay)
            process.kill()
        time.sleep(0.0005)
    return changes, process.exitcode


def state(line: str, must_pass: bool = False) -> dict[str, Any]:
    """Digests of the warehouse and of each written file, but for the times in them."""
    db = "old.duckdb" if "old.duckdb" in line else "alstab.duckdb"
    with duckdb.connect(db, read_only=True) as connection:
        tables = {
            table: connection.sql(f"select sum(hash({columns})) from {table}").fetchall()
            for table, columns in connection.sql(_STEADY_COLUMNS).fetchall()
        }
    found: dict[str, Any] = {db: tables}
    for path in map(Path, ("scored.csv", "next.csv", "out/trees.parquet")):
        found[path.name] = path.exists() and hashlib.sha256(path.read_bytes()).digest()
    page = Path("report.html")
    found[page.name] = page.exists() and page.read_text("utf-8")[-100:]
    if must_pass:
        with tempfile.TemporaryDirectory() as scratch:  # or `check` would do the clearing up
            for path in Path().glob(f"{db}*"):
                (shutil.copytree if path.is_dir() else shutil.copy)(path, Path(scratch, path))
            with warnings.catch_warnings(action="ignore"):
                assert Warehouse(Path(scratch, db)).check()["passed"].all(), line
    return found


def begin() -> None:
    for seed, name in enumerate("ab"):
        made_up(300, 3, 0, seed).to_csv(f"{name}.csv", index=False)
    pool = made_up(300, 3, 0, 2)
    pool.assign(**{"class": pool["class"][:100]}).to_csv("pool.csv", index=False)
    Path("scores.csv").write_text("dataset,A,B\nu,0.9,0.8\nv,0.7,0.6\nw,0.5,0.6\n")
    Path("old.duckdb").write_bytes(lzma.decompress(_RELEASED.read_bytes()))
    for line in BEGINNING:
        assert watch(line)[1] == 0, line


def trial(name: str, start: Path, kills: int, chance: random.Random) -> Counter[str]:
    line, outcomes = COMMANDS[name], Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        with chdir(shutil.copytree(start, Path(scratch, "whole"))):
            old, (changes, status) = apart(state, line), watch(line)
            new, names = apart(state, line), set(files())
            assert (status, changes > 0) == (0, True), line
            watch(line)
            twice = apart(state, line)  # a second --redo stores the same results under other ids
        while outcomes["kills"] < kills:
            shutil.rmtree(folder := Path(scratch, "killed"), ignore_errors=True)
            with chdir(shutil.copytree(start, folder)):
                aim = chance.randint(1, changes), chance.choice([0, 0, 0.01]) * chance.random()
                if watch(line, *aim)[1] != -signal.SIGKILL:
                    continue
                found = apart(state, line, True)
                is_whole = all(value in (old[key], new[key]) for key, value in found.items())
                part = "part done" if is_whole or name in STUDIES else "torn"
                outcomes.update(
                    ["kills", "old" if found == old else "new" if found == new else part]
                )
                watch(line)
                outcomes["not mended"] += apart(state, line) != (twice if found == new else new)
                if left := set(files()) - names:
                    outcomes["files left"] += 1
                    print(f"{name} left {sorted(left)}", file=sys.stderr)
    return outcomes


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--kills", type=int, default=17, help="of each command")
    options.add_argument("--only", nargs="+", choices=COMMANDS, default=COMMANDS)
    asked, chance = options.parse_args(), random.Random(0)
    precompile.load_kernels(LEARNERS)
    for module in ("alembic.command", "matplotlib.figure", "scipy.stats", "sklearn.ensemble"):
        __import__(module)
    with tempfile.TemporaryDirectory() as start:
        with chdir(start):
            begin()
        found = {name: trial(name, Path(start), asked.kills, chance) for name in asked.only}
    found["all"] = sum(found.values(), Counter())
    faults = ["torn", "not mended", "files left"]
    columns = ["kills", "old", "new", "part done", *faults]
    show(["command", *columns], ([name, *(own[c] for c in columns)] for name, own in found.items()))
    sys.exit(any(found["all"][fault] for fault in faults))


if __name__ == "__main__":
    main()
