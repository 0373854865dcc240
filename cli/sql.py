"""`alstab sql`."""

import re
import sys
from typing import Annotated

from alstab import checks
from alstab.api.warehouse import Warehouse
from alstab.cli.building import Format, calls
from alstab.cli.output import print_stream
from alstab.flags import SEVERAL, Flag
from alstab.text import printable
from alstab.warehouse.queries.free_sql import run_user_sql, stream
from alstab.warehouse.queries.options import Names


@calls()
def sql(
    warehouse: Warehouse,
    query: Annotated[str | None, Flag("", "SQL", "The query, or - to read stdin.")] = None,
    param: Annotated[Names, Flag("--param", "NAME=VALUE", "The value of $NAME.", SEVERAL)] = (),
    with_: Annotated[
        Names, Flag("--with", "NAME=FILE", "A file, as the table NAME.", SEVERAL)
    ] = (),
    save: Annotated[
        str | None, Flag("--save", "NAME", "Keep the query as a view of your own.")
    ] = None,
    describe: Annotated[str | None, Flag("--describe", "VIEW", "List a view's columns.")] = None,
    replace: Annotated[bool, Flag("--replace", "", "Let --save replace a view.")] = False,
    format: Format = "table",
) -> None:
    """Run read-only SQL on the warehouse. With no query, list its views and macros.

    alstab sql 'from ranks where method = $m' --param m=qbag
    """
    text = sys.stdin.read() if query == "-" else query
    params = {
        name: _parameter_value(value) for name, value in checks.pairs("--param", param).items()
    }
    tables = checks.pairs("--with", with_)
    with run_user_sql(warehouse._store, text, params, tables, save, describe, replace) as result:
        columns = [column[0] for column in result.description]
        if format == "table" and columns == ["explain_key", "explain_value"]:
            for _, plan in result.fetchall():
                print(printable(plan))
        else:
            print_stream(columns, stream(result), format)


def _parameter_value(text: str) -> object:
    """The value of a --param: a number if it is written as one, and otherwise text."""
    if re.fullmatch(r"-?(0|[1-9]\d{0,17})?(\.\d+)?(?<=\d)([eE]-?\d+)?", text):
        return float(text) if set(text) & set(".eE") else int(text)
    return text[1:-1] if re.fullmatch("'.*'", text) else text
