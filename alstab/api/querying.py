"""Questions to a warehouse. None of them changes it."""

from typing import TYPE_CHECKING

from alstab.api.base import WarehouseBase
from alstab.warehouse.queries import free_sql

if TYPE_CHECKING:
    import pandas as pd


class Querying(WarehouseBase):
    def sql(self, query: str) -> "pd.DataFrame":
        """Run read-only SQL, such as `from ranks`. It can see no file but the warehouse."""
        with self._store.read() as connection, free_sql.executed(connection, query) as result:
            return result.df()
