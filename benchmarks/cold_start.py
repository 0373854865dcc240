"""Using a kept model on 100 rows as a whole process, under this install and another."""

import argparse
import shlex
import sys
import tempfile
from pathlib import Path

from common import show
from own_table import made_up
from study import cpu_seconds

COMMANDS = ("predict m few.csv", "evaluate m few.csv", "show --model m --as sql")
_ROUNDS = 5


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("against", type=Path, metavar="PYTHON", help="of another install")
    pythons = str(options.parse_args().against.absolute()), sys.executable
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        made_up(2000, 10, 0, seed=0).to_csv(folder / "table.csv", index=False)
        made_up(100, 10, 0, seed=1).to_csv(folder / "few.csv", index=False)

        def run(side: int, line: str) -> float:
            words = [*shlex.split(line), "--db", f"{side}.duckdb"]
            return cpu_seconds(pythons[side], folder, "-m", "alstab", *words)

        for side in (0, 1):
            run(side, "fit table.csv --name m")
        rows = []
        for line in COMMANDS:
            turns = [(run(0, line), run(1, line)) for _ in range(_ROUNDS)]
            theirs, ours = map(min, zip(*turns, strict=True))
            rows.append([line, theirs, ours, ours / theirs])
    show(["CPU s", "the other", "this", "share"], rows)


if __name__ == "__main__":
    main()
