"""`alstab sql`."""

import sys
from typing import Annotated

import typer

from alstab.cli.options import Db, Format
from alstab.cli.output import print_stream
from alstab.text import printable


def sql(
    query: Annotated[str, typer.Argument(metavar="SQL", help="The query, or - to read stdin.")],
    db: Db = None,
    format: Format = "table",
) -> None:
    """Run read-only SQL on the warehouse.

    alstab sql "select * from ranks where statistic = 'error'"
    """
    from alstab.warehouse.queries import free_sql
    from alstab.warehouse.store import Store

    text = sys.stdin.read() if query == "-" else query
    with Store(db).read() as connection, free_sql.executed(connection, text) as result:
        columns = [column[0] for column in result.description]
        if format == "table" and columns == ["explain_key", "explain_value"]:
            for _, plan in result.fetchall():
                print(printable(plan))
        else:
            print_stream(columns, free_sql.stream(result), format)
