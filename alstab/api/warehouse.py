"""The public face of a warehouse."""

from alstab.api.adding import Adding
from alstab.api.drawing import Drawing
from alstab.api.inspecting import Inspecting
from alstab.api.own_table import OwnTable
from alstab.api.querying import Querying
from alstab.api.reporting import Reporting
from alstab.api.running import Running
from alstab.api.upkeep import Upkeep


class Warehouse(
    OwnTable,
    Adding,
    Drawing,
    Inspecting,
    Querying,
    Reporting,
    Running,
    Upkeep,
):
    """A results warehouse. Whatever the command line does, its methods can.

    `path` defaults to `$ALSTAB_DB`, else `alstab.duckdb`. The file is created by the first method
    that adds something, and is open only during a call, so there is nothing to close.
    """
