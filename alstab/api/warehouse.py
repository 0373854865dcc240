"""The public face of a warehouse."""

from alstab.api.drawing import Drawing
from alstab.api.inspecting import Inspecting
from alstab.api.modelling import Modelling
from alstab.api.querying import Querying
from alstab.api.stability import Stability
from alstab.api.suggesting import Suggesting
from alstab.api.upkeep import Upkeep


class Warehouse(Modelling, Stability, Suggesting, Querying, Drawing, Inspecting, Upkeep):
    """A results warehouse. Whatever the command line does, its methods can.

    `path` defaults to `$ALSTAB_DB`, else `alstab.duckdb`. The file is created by the first method
    that adds something, and is open only during a call, so there is nothing to close.
    """
