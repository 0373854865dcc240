"""`alstab demo` with the kernels still to compile, against the same with them cached."""

import os
import tempfile
from pathlib import Path

from common import alstab, show


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        env = os.environ | {"NUMBA_CACHE_DIR": scratch}
        cold, warm = (
            alstab("demo", "--jobs", 2, "--db", Path(scratch) / f"{name}.duckdb", env=env)
            for name in ("cold", "warm")
        )
    # Compiling once adds as much CPU time as wall time. Once per worker would add more.
    show(
        ["", "first time", "again", "difference"],
        (
            [name, first, again, first - again]
            for name, first, again in zip(("wall, s", "CPU, s"), cold, warm, strict=False)
        ),
    )


if __name__ == "__main__":
    main()
