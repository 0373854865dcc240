"""Commands beside another install's, on the full study that it stored, and on made-up tables.

It also checks that the upgraded warehouse has the same views.
"""

import argparse
import shlex
import shutil
import sys
import tempfile
from itertools import product
from pathlib import Path

import duckdb
from common import cpu_seconds, show
from own_table import made_up

from alstab import Warehouse

ON_THE_STUDY = {
    "query ranks --statistic runstab": 9,
    "query ranks --statistic runstab --epsilon 7": 1,
    "report": 1,
    "export out --view predictions --dataset segment --dataset wdbc --replace": 1,
}
FIRST_COMMANDS = {"add iris": 3, "fit 3000.csv": 3, "fit 200000.csv --name m": 1}
BARE = (
    "import duckdb, sys; duckdb.connect('alstab.duckdb', "
    "read_only=True).execute(sys.argv[1]).fetchall()"
)
_COLUMNS = """
    select table_name, string_agg('"' || column_name || '"' order by column_index)
    from duckdb_columns() join duckdb_views() on table_oid = view_oid
    where not duckdb_views.internal and view_name not in ('predictions', 'regions', 'region_tests')
    group by all
"""


def differing(folders: list[Path], queries: dict[str, str]) -> list[str]:
    digests = []
    for folder in folders:
        with duckdb.connect(folder / "alstab.duckdb", read_only=True) as connection:
            digests.append(
                {
                    name: connection.sql(f"select sum(hash(t)) from ({query}) as t").fetchall()
                    for name, query in queries.items()
                }
            )
    return [name for name in queries if digests[0][name] != digests[1][name]]


def old_views(folder: Path) -> dict[str, str]:
    with duckdb.connect(folder / "alstab.duckdb", read_only=True) as connection:
        views = connection.sql(_COLUMNS).fetchall()
    some = "where tree_id % 1000 = 0"
    return {view: f"select {columns} from {view}" for view, columns in views} | {
        "regions": f"select tree_id, leaf, class, support, rule from regions {some}",
        "predictions": f"select tree_id, example, region_id, predicted from predictions {some}",
    }


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("python", type=Path, help="of the other install")
    options.add_argument("--db", type=Path, required=True, help="which that install wrote")
    asked = options.parse_args()
    pythons, rows = [str(asked.python.absolute()), sys.executable], []
    with tempfile.TemporaryDirectory() as theirs, tempfile.TemporaryDirectory() as ours:
        folders = [Path(theirs), Path(ours)]

        def both(line: str, repeats: int = 1, *, is_new: bool = False) -> list[float]:
            def once(python: str, folder: Path) -> float:
                if is_new:
                    (folder / "alstab.duckdb").unlink()
                return cpu_seconds(python, folder, "-m", "alstab", *shlex.split(line))

            turns = [list(map(once, pythons, folders)) for _ in range(repeats)]
            return [min(own) for own in zip(*turns, strict=True)]

        for folder in folders:
            shutil.copy(asked.db, folder / "alstab.duckdb")
        both("status")
        changed = differing(folders, old_views(folders[0]))
        rows += [[line, *both(line, repeats)] for line, repeats in ON_THE_STUDY.items()]
        query = Warehouse(folders[1] / "alstab.duckdb").ranks("runstab").attrs["sql"]
        bare = min(cpu_seconds(sys.executable, folders[1], "-c", BARE, query) for _ in range(9))
        print(f"Ranks cost {rows[0][2] / bare:.2f} times a bare process's {bare:.2f} CPU s.\n")

        for folder, count in product(folders, (100, 3000, 200_000)):
            made_up(count, 10, 0, count).to_csv(folder / f"{count}.csv", index=False)
        both("fit 100.csv")  # so that it is compiled
        for line, repeats in FIRST_COMMANDS.items():
            rows.append([line, *both(line, repeats, is_new=True)])
        rows.append(["predict, 100 rows", *both("predict m 100.csv", 5)])
    show(["CPU s", "the other", "this", "ratio"], ([*row, row[1] / row[2]] for row in rows))
    sys.exit(f"These differ: {', '.join(changed)}" if changed else 0)


if __name__ == "__main__":
    main()
