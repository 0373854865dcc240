"""Questions to a warehouse. None of them changes it."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from alstab.api.base import WarehouseBase
from alstab.data.options import Source
from alstab.errors import AlstabError
from alstab.models.queries import classes, cutoffs, history
from alstab.report.layout import Layout
from alstab.report.tables import (
    model_tables,
    rank_tables,
    score_tables,
    tree_tables,
    verdict_tables,
)
from alstab.warehouse.queries import free_sql
from alstab.warehouse.queries.claims import claims
from alstab.warehouse.queries.compare import compare
from alstab.warehouse.queries.costs import efficiency, intelligibility
from alstab.warehouse.queries.folds import rejections, verdicts
from alstab.warehouse.queries.ranks import ranks
from alstab.warehouse.queries.rules import rules, splits
from alstab.warehouse.queries.scores import curve, scores
from alstab.warehouse.rows import Connection, Frame, Rows

_P = ParamSpec("_P")

# The methods that are an `alstab query`, each with its layout if it has one.
QUERIES: dict[str, Layout | None] = {}


def _query(
    question: Callable[Concatenate[Connection, _P], Rows], layout: Layout | None = None
) -> Callable[Concatenate[WarehouseBase, _P], Frame]:
    """A method, and the `alstab query` of its name, with the question's arguments and docstring."""
    QUERIES[question.__name__] = layout

    @wraps(question)
    def method(self: WarehouseBase, /, *named: _P.args, **options: _P.kwargs) -> Frame:
        with self._store.read() as connection:
            rows = question(connection, *named, **options)
        rows.attrs["sql"] = rows.sql
        return self._deliver(rows)

    first, *others = inspect.signature(question).parameters.values()
    shown = [first.replace(name="self", annotation=first.empty), *others]
    vars(method)["__signature__"] = inspect.Signature(shown, return_annotation=Frame)
    return method


class Querying(WarehouseBase):
    def sql(
        self,
        query: str | None = None,
        *,
        params: Mapping[str, Any] | None = None,
        tables: Mapping[str, Source] | None = None,
        save: str | None = None,
        describe: str | None = None,
        replace: bool = False,
    ) -> Frame:
        """Run read-only SQL, such as `from ranks`. It can see no file but the warehouse.

        `params` fill in each `$name`, and `tables` are files or frames, by name. `save` keeps the
        query as a view, and with `replace` in place of another. With no query it lists the views
        and macros, or `describe`s a view.
        """
        with self._executed(query, params or {}, tables or {}, save, describe, replace) as result:
            return result.df()

    @contextmanager
    def _executed(
        self,
        query: str | None,
        params: Mapping[str, Any],
        tables: Mapping[str, Source],
        save: str | None,
        describe: str | None,
        replace: bool,
    ) -> Iterator[Connection]:
        if save is not None and (query is None or params or tables):
            raise AlstabError("--save needs a query that stands alone, with no --param or --with.")
        if query is not None and describe is not None:
            raise AlstabError("Give a query or --describe, and not both.")
        if tables:
            from alstab.data.side_tables import side_table

            tables = {name: side_table(source) for name, source in tables.items()}
        if query is not None and save is not None:
            with self._store.write() as connection:
                free_sql.save(connection, save, query, replace)
        with self._store.read() as connection:
            query = free_sql.catalogue(connection, describe) if query is None else query
            with free_sql.executed(connection, query, params, tables) as result:
                yield result

    ranks = _query(ranks, rank_tables.rank_tables)
    scores = _query(scores, score_tables.score_tables)
    curve = _query(curve, score_tables.curve_tables)
    compare = _query(compare, rank_tables.compare_tables)
    intelligibility = _query(intelligibility, score_tables.intelligibility_tables)
    efficiency = _query(efficiency, score_tables.efficiency_tables)
    claims = _query(claims, verdict_tables.claim_tables)
    verdicts = _query(verdicts, verdict_tables.verdict_tables)
    rejections = _query(rejections, verdict_tables.rejection_tables)
    rules = _query(rules, tree_tables.rule_tables)
    splits = _query(splits, tree_tables.split_tables)
    cutoffs = _query(cutoffs, model_tables.cutoff_tables)
    history = _query(history, model_tables.history_tables)
    classes = _query(classes, model_tables.class_tables)
