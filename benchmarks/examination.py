"""How often the examination stops a table: one of plain rows, and one of groups or times.

The plain ones are the public tables beside the papers' data. Those of groups and times are given
with no flag, once with their column and once without it.
"""

from pathlib import Path

from common import parser, show
from grouped_tables import public

from alstab import AlstabError
from alstab.data.builtin import BUILTIN_NAMES
from alstab.data.diagnostics import examine
from alstab.data.load import load
from alstab.data.options import Loading


def outcome(source: object) -> tuple[bool, str]:
    """Whether it is stopped, and why; or else what was left out."""
    try:
        loaded = load(source, Loading())
        settled = examine(loaded, Loading()).read_log[len(loaded.read_log) :]
    except AlstabError as error:
        return True, str(error).partition(". ")[0]
    return False, "; ".join(settled)


def main() -> None:
    folder = parser(__doc__).parse_args().folder
    files = [*folder.glob("*.arff*"), *(folder.parent / "more").glob("*.csv")]
    plain = {Path(source).name: outcome(source) for source in (*sorted(files), *BUILTIN_NAMES)}
    show(["table", "stopped", "what"], [(name, *one) for name, one in plain.items() if one[1]])
    print(f"Stopped: {sum(one[0] for one in plain.values())} of {len(plain)}.")
    show(
        ["table", "stopped", "without its column"],
        [
            (one.name, outcome(one.frame)[0], outcome(one.frame.drop(columns=one.column))[0])
            for one in public()
        ],
    )


if __name__ == "__main__":
    main()
