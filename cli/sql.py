"""`alstab sql`."""

import sys
from typing import Annotated

from alstab.cli.building import Format, Plain, calls
from alstab.cli.output import print_stream
from alstab.flags import Flag
from alstab.text import printable
from alstab.warehouse.file.store import Store
from alstab.warehouse.queries import free_sql


@calls()
def sql(
    warehouse: Plain,
    query: Annotated[str, Flag("", "SQL", "The query, or - to read stdin.")],
    format: Format = "table",
) -> None:
    """Run read-only SQL on the warehouse.

    alstab sql "select * from ranks where statistic = 'error'"
    """

    text = sys.stdin.read() if query == "-" else query
    with Store(warehouse.path).read() as connection, free_sql.executed(connection, text) as result:
        columns = [column[0] for column in result.description]
        if format == "table" and columns == ["explain_key", "explain_value"]:
            for _, plan in result.fetchall():
                print(printable(plan))
        else:
            print_stream(columns, free_sql.stream(result), format)
