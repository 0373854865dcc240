"""Published results, which `alstab query claims` sets beside ours.

errors.csv and average_ranks.csv are Tables 1 and 2 of K. Dwyer and R. Holte, "Decision Tree
Instability and Active Learning", ECML 2007. One rank (entropy, size, qbag) was unreadable and is
filled in from its row's sum, and the DKM size row adds up to 14.938 as printed. `alpha` is the
level at which the paper tested the row.

ensemble_verdicts.csv is the table of a poster on the comparison of decision tree ensembles by
Banfield, Hall, Bowyer and Kegelmeyer: seven ensembles against bagging, under the 10-fold and the
5x2cv t tests, at a level that it does not state. Its krkp is kr-vs-kp here.

claims.csv restates what the two conclude. The rules by which a claim counts as reproduced are ours.
"""

import csv
from pathlib import Path

from alstab.storage.sql import identifier, literal


def published_rows(name: str) -> list[dict[str, str]]:
    """The rows of one of the files, such as `errors`."""
    with (Path(__file__).parent / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def published_sql(name: str) -> str:
    """One of the files as a query. Every column is text, and an empty cell is null."""
    records = published_rows(name)
    rows = (", ".join(literal(cell or None) for cell in record.values()) for record in records)
    columns = ", ".join(map(identifier, records[0]))
    return "from (values\n    (" + "),\n    (".join(rows) + f")\n) as published({columns})"
