"""The full default study on two jobs, and then two jobs against one."""

import shutil
import tempfile
from pathlib import Path

from common import alstab, parser, show

from alstab import Warehouse
from alstab.trees.warming import warm_up


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--db", type=Path, required=True, help="a new file, for queries.py")
    options.add_argument("--scaling-runs", type=int, default=25, help="for the run on one job")
    asked = options.parse_args()
    if asked.db.exists():
        options.error(f"{asked.db} exists, so there would be nothing to compute")
    warm_up()
    alstab("add", "--suite", "dwyer-holte", "--from", asked.folder, "--db", asked.db)
    with tempfile.TemporaryDirectory() as scratch:
        one, two = (shutil.copy(asked.db, Path(scratch) / f"{jobs}.duckdb") for jobs in (1, 2))
        full = alstab("run", "--jobs", 2, "--db", asked.db)
        computing = Warehouse(asked.db).sql("select sum(seconds) from stored_units").iloc[0, 0]
        storing = full.cpu_seconds - float(computing)
        show(
            ["wall, s", "memory, MB", "file, MB", "units, CPU s", "the rest, CPU s", "their ratio"],
            [
                [
                    full.seconds,
                    full.megabytes,
                    asked.db.stat().st_size / 1e6,
                    computing,
                    storing,
                    computing / storing,
                ]
            ],
        )
        shorter = ["run", "--runs", asked.scaling_runs]
        paired = full if asked.scaling_runs == 25 else alstab(*shorter, "--jobs", 2, "--db", two)
        alone = alstab(*shorter, "--jobs", 1, "--db", one)
    show(
        ["runs", "one job, s", "two jobs, s", "ratio"],
        [[asked.scaling_runs, alone.seconds, paired.seconds, alone.seconds / paired.seconds]],
    )


if __name__ == "__main__":
    main()
