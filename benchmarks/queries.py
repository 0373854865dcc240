"""Commands as whole processes, on the warehouse that study.py leaves."""

import argparse
import shutil
import tempfile
from pathlib import Path

from common import alstab, median_seconds, show

from alstab import Warehouse

_LARGEST = "select max(tree_id) from trees where leaves = (select max(leaves) from trees)"


def queries(db: Path) -> None:
    tree = Warehouse(db).sql(_LARGEST).iloc[0, 0]
    bare = median_seconds("--version")
    times = {"--version": bare, "--help": median_seconds("--help")}
    quick = [
        ["query", "ranks", "--statistic", "runstab"],
        ["query", "ranks"],
        ["sql", f"from regions where tree_id = {tree}"],
        ["sql", f"from predictions where tree_id = {tree}"],
        ["diff", "letter/qbag/dkm/1", "letter/qbag/dkm/2"],
    ]
    slow = [
        ["query", "ranks", "--statistic", "runstab", "--epsilon", "7"],
        ["query", "ranks", "--epsilon", "7"],
    ]
    for command in quick + slow:
        repeats = 5 if command in quick else 1
        times[" ".join(command)] = median_seconds(*command, "--db", db, repeats=repeats)
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report.html"
        times["report"] = median_seconds("report", "-o", report, "--db", db, repeats=1)
    show(["command", "s", "times --version"], ([name, s, s / bare] for name, s in times.items()))


def upkeep(db: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        copy = shutil.copy(db, folder / "copy.duckdb")
        commands = [
            ["status", "--db", db],
            ["check", "--db", db],
            ["remove", "--dataset", "letter", "--yes", "--db", copy],
            ["export", folder / "results", "--db", db],
            ["merge", db, "--db", folder / "merged.duckdb"],
        ]
        show(["command", "s", "CPU s", "MB"], ([one[0], *alstab(*one)] for one in commands))


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--db", type=Path, required=True)
    db = options.parse_args().db
    queries(db)
    upkeep(db)


if __name__ == "__main__":
    main()
