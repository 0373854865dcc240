"""The methods of `Warehouse` that query it. Each is also the `alstab query` of its name."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from alstab.api.base import WarehouseBase
from alstab.data.options import Source
from alstab.errors import AlstabError
from alstab.flags import flatten_options
from alstab.models.queries import HistoryRows, classes, cutoffs, history
from alstab.report.layout import Layout
from alstab.report.tables.claim_tables import claim_tables
from alstab.report.tables.model_tables import class_tables, cutoff_tables, history_tables
from alstab.report.tables.rank_tables import compare_tables, rank_tables
from alstab.report.tables.score_tables import (
    curve_tables,
    efficiency_tables,
    intelligibility_tables,
    score_tables,
)
from alstab.report.tables.tree_tables import rule_tables, split_tables
from alstab.report.tables.verdict_tables import rejection_tables, verdict_tables
from alstab.warehouse.queries.claims import claims
from alstab.warehouse.queries.compare import compare
from alstab.warehouse.queries.costs import efficiency, intelligibility
from alstab.warehouse.queries.folds import rejections, verdicts
from alstab.warehouse.queries.free_sql import catalogue_sql, run_sql, save_view
from alstab.warehouse.queries.ranks import ranks
from alstab.warehouse.queries.rules import rules, splits
from alstab.warehouse.queries.scores import curve, scores
from alstab.warehouse.queries.steps import SelectedRows
from alstab.warehouse.rows import Connection, Frame, Rows


class Query(NamedTuple):
    """A function from a connection and options to rows, and one from those rows to a layout."""

    run: Callable[..., Rows]
    layout_for: Callable[[Any], Layout]


def _score_layout(rows: SelectedRows) -> Layout:
    return partial(score_tables, decimals=rows.selection.decimals)


def _history_layout(rows: HistoryRows) -> Layout:
    return partial(history_tables, then=rows.model, evaluations=rows.evaluations)


QUERIES = {
    "ranks": Query(ranks, lambda _: rank_tables),
    "scores": Query(scores, _score_layout),
    "curve": Query(curve, lambda _: curve_tables),
    "compare": Query(compare, lambda _: compare_tables),
    "intelligibility": Query(intelligibility, lambda _: intelligibility_tables),
    "efficiency": Query(efficiency, lambda _: efficiency_tables),
    "claims": Query(claims, lambda _: claim_tables),
    "verdicts": Query(verdicts, lambda _: verdict_tables),
    "rejections": Query(rejections, lambda _: rejection_tables),
    "rules": Query(rules, lambda _: rule_tables),
    "splits": Query(splits, lambda _: split_tables),
    "cutoffs": Query(cutoffs, lambda _: cutoff_tables),
    "history": Query(history, _history_layout),
    "classes": Query(classes, lambda _: class_tables),
}


def _query_method(name: str) -> Callable[..., Frame]:
    """A method that returns a query's rows as a DataFrame, with its options and its docstring."""

    def method(self: "Querying", /, *arguments: Any, **options: Any) -> Frame:
        rows = self._run_query(name, *arguments, **options)
        frame = rows.to_frame()
        frame.attrs["sql"] = rows.sql
        return frame

    run = QUERIES[name].run
    first, *others = inspect.signature(flatten_options(run)).parameters.values()
    parameters = [first.replace(name="self", annotation=first.empty), *others]
    vars(method)["__signature__"] = inspect.Signature(parameters, return_annotation=Frame)
    method.__name__, method.__doc__ = name, run.__doc__
    return method


class Querying(WarehouseBase):
    """Queries, and SQL of the user's own. Only saving a view changes the warehouse."""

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
        with self._run_sql(query, params or {}, tables or {}, save, describe, replace) as result:
            return result.df()

    @contextmanager
    def _run_sql(
        self,
        query: str | None,
        params: Mapping[str, Any],
        tables: Mapping[str, Source],
        save: str | None,
        describe: str | None,
        replace: bool,
    ) -> Iterator[Connection]:
        """Do what `sql` does, and yield the result before it is fetched."""
        if save is not None and (query is None or params or tables):
            raise AlstabError("--save needs a query that stands alone, with no --param or --with.")
        if query is not None and describe is not None:
            raise AlstabError("Give a query or --describe, and not both.")
        if tables:
            from alstab.data.side_tables import side_table

            tables = {name: side_table(source) for name, source in tables.items()}
        if query is not None and save is not None:
            with self._store.write() as connection:
                save_view(connection, save, query, replace)
        with self._store.read() as connection:
            query = catalogue_sql(connection, describe) if query is None else query
            with run_sql(connection, query, params, tables) as result:
                yield result

    def _run_query(self, name: str, /, *arguments: Any, **options: Any) -> Rows:
        """Run one of `QUERIES` with its options as keywords, without loading pandas."""
        with self._store.read() as connection:
            return flatten_options(QUERIES[name].run)(connection, *arguments, **options)

    ranks = _query_method("ranks")
    scores = _query_method("scores")
    curve = _query_method("curve")
    compare = _query_method("compare")
    intelligibility = _query_method("intelligibility")
    efficiency = _query_method("efficiency")
    claims = _query_method("claims")
    verdicts = _query_method("verdicts")
    rejections = _query_method("rejections")
    rules = _query_method("rules")
    splits = _query_method("splits")
    cutoffs = _query_method("cutoffs")
    history = _query_method("history")
    classes = _query_method("classes")
