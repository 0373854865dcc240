"""`check`: finds damage in a warehouse's structure, its documents, its trees and its scores."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from typing import NamedTuple

import duckdb
import numpy as np
from duckdb import DuckDBPyConnection

from alstab.arrays import Array
from alstab.errors import AlstabError
from alstab.models import catalogue
from alstab.schema import MODEL_STUDY
from alstab.storage import catalog
from alstab.storage.datasets import load_dataset
from alstab.storage.scores import CACHES, computed_caches
from alstab.storage.sql import Record, Rows, column, fill_table, scalar, select, statement
from alstab.storage.store import Store
from alstab.storage.studies import series_name
from alstab.storage.write import declared_tables, foreign_keys, unique_keys
from alstab.trees.conditions import NO_CLASS, Region

_COLUMNS = ["check", "passed", "problems", "study", "dataset", "detail"]
_REGIONS_PER_READ = 100_000
_BITMAPS_KEPT = 256
_FIGURES = ("score", "standard_error", "labelled", "tested")  # the caches' other columns are keys
_TOLERANCE = 1e-9  # another processor may round a square root or a quotient differently


class Defect(NamedTuple):
    """A fault that a check found. `text` describes the first of `cases` that are alike."""

    text: str
    series_id: int | None = None
    cases: int = 1


def check(store: Store, starting: Callable[[str], None] | None = None) -> Rows:
    """Run every check. One that passes has a row, and another has one per study and dataset."""
    with store.read() as connection:
        catalog.require_intact(connection, store.path, thorough=True)
        series = {row["series_id"]: row for row in select(connection, "from series").records}
        records = []
        for name, (find, promise) in _CHECKS.items():
            if name == "models" and not scalar(connection, "select 1 from stored_models"):
                continue
            if starting:
                starting(name)
            defects: list[Defect] = []
            try:
                defects.extend(find(connection))
            except (duckdb.DataError, duckdb.InvalidInputException, duckdb.IntegrityError) as error:
                # Damage can stop a query, and the other checks should still run.
                defects.append(Defect(f"the check could not finish: {str(error).splitlines()[0]}"))
            blank = dict.fromkeys(_COLUMNS) | {"check": name, "passed": not defects, "problems": 0}
            records += [blank | row for row in _by_place(defects, series) or [{"detail": promise}]]
    return Rows(_COLUMNS, records)


def _by_place(defects: Iterable[Defect], series: Mapping[int | None, Record]) -> list[Record]:
    """Count the defects of each study and dataset, and describe the first. Others go by text."""
    found: dict[object, Record] = {}
    for text, series_id, cases in defects:
        key: object = text
        record: Record = {"problems": 0, "detail": text}
        if one := series.get(series_id):
            key = (one["study"], one["dataset"])
            detail = f"{series_name(one['method'], one['criterion'], one['split'])}: {text}"
            record |= {"study": one["study"], "dataset": one["dataset"], "detail": detail}
        found.setdefault(key, record)["problems"] += cases
    return list(found.values())


def _defects_of(connection: DuckDBPyConnection, query: str) -> list[Defect]:
    """Run a query with the columns `series_id` and `text`, and return a defect per series."""
    counted = f"select min(text), series_id, count(*) from ({query}) group by all"
    return [Defect(*row) for row in connection.execute(f"{counted} order by series_id").fetchall()]


def _duplicates(connection: DuckDBPyConnection) -> Iterator[Defect]:
    """Find rows that break a declared unique key."""
    for table in sorted(declared_tables()):
        for key in map(", ".join, unique_keys(table)):
            rows = f"{table} group by {key} having count(*) > 1"
            yield from _defects_of(connection, _broken_keys(table, key, rows, " twice"))


def _orphans(connection: DuckDBPyConnection) -> Iterator[Defect]:
    """Find rows that break a declared foreign key."""
    for reference in foreign_keys():
        table, owner = reference.table.name, reference.referred_table.name
        key, first = ", ".join(reference.column_keys), reference.column_keys[0]
        is_due = f"study_id <> {MODEL_STUDY}" if key == "study_id" else f"{first} is not null"
        rows = f"(select distinct {key} from {table} where {is_due})"
        rows += f" anti join {owner} using ({key})"
        yield from _defects_of(connection, _broken_keys(table, key, rows, f", which {owner} lacks"))


def _broken_keys(table: str, key: str, rows: str, fault: str) -> str:
    """Return a query for `_defects_of` that shows the values of `key` in each of `rows`."""
    series_id = "series_id" if key.startswith("series_id") else "null::integer"
    text = f"'{table} has ({key}) = (' || concat_ws(', ', {key}) || '){fault}'"
    return f"select {series_id} as series_id, {text} as text from {rows}"


def _changed_datasets(connection: DuckDBPyConnection) -> Iterator[Defect]:
    """Read each dataset back, and compare it with the digest that it had when it was added."""
    for name, digest, is_whole in connection.execute(statement("whole_datasets")).fetchall():
        try:
            is_intact = is_whole and load_dataset(connection, name).digest == digest
        except IndexError:  # a value lies outside the table
            is_intact = False
        if not is_intact:
            yield Defect(f"{name} is not the data that was added")


class _Regions:
    """The regions of some runs, and the evaluation examples in each."""

    def __init__(self, connection: DuckDBPyConnection, runs: str, example_count: int) -> None:
        table = connection.sql(
            "select region_id, class_code, support, cover::blob as cover, members"
            f" from stored_regions where {runs} order by region_id"
        ).to_arrow_table()
        self.ids, self._classes, self._supports = (table[index].to_numpy() for index in range(3))
        self.is_used, self._example_count = np.zeros(len(table), dtype=bool), example_count
        covers = table["cover"].to_pylist()
        members = table["members"].combine_chunks()
        listed, starts = members.values.to_numpy(False), members.offsets.to_pylist()
        covered = lru_cache(_BITMAPS_KEPT)(lambda index: np.flatnonzero(_bits(covers[index])))
        self._examples: Callable[[int], Array] = lambda index: (
            listed[starts[index] : starts[index + 1]] if covers[index] is None else covered(index)
        )

    def tree_fault(
        self, region_ids: list[int], leaf_count: int, planes: list[bytes], unrouted: bytes | None
    ) -> str | None:
        """Say what is wrong with a tree of these runs, and mark its regions as used."""
        wanted, count = np.array(region_ids, dtype=np.int64), self._example_count
        leaves = np.searchsorted(self.ids, wanted)
        leaves = leaves[leaves < len(self.ids)]
        self.is_used[leaves] = True
        if not 0 < len(leaves) == leaf_count or not np.array_equal(self.ids[leaves], wanted):
            return "has a leaf with no region"
        parts = [self._examples(leaf) for leaf in leaves.tolist()]
        supports = [len(part) for part in parts]
        if supports != self._supports[leaves].tolist():
            return "has a region whose support is not the number of its examples"
        routed = np.concatenate(parts)
        placed = routed if unrouted is None else np.append(routed, np.flatnonzero(_bits(unrouted)))
        is_inside = len(placed) == count and 0 <= placed.min() <= placed.max() < count
        if not is_inside or not np.bincount(placed, minlength=count).all():
            return "has regions that do not partition the evaluation set"
        # An example that meets an unknown value has no region to agree with.
        classes = np.repeat(self._classes[leaves], supports)
        routed, classes = routed[classes != NO_CLASS], classes[classes != NO_CLASS]
        for plane in planes:
            if len(plane) != (count + 7) // 8:
                return "has predictions for another evaluation set"
            if (_bits(plane).take(routed) != classes & 1).any():
                return "predicts another class than its region for an example"
            classes >>= 1
        return "lacks some of its predictions" if classes.any() or not planes else None


def _broken_trees(connection: DuckDBPyConnection) -> Iterator[Defect]:
    """Find trees whose regions do not partition the examples, or mispredict them.

    NumPy does this in time that grows with the examples. In SQL it would take a bitmap per leaf.
    """
    pieces = statement("pieces_of_series", regions=_REGIONS_PER_READ)
    for series_id, first, last, example_count in connection.execute(pieces).fetchall():
        runs = f"series_id = {series_id} and run between {first} and {last}"
        regions = _Regions(connection, runs, example_count)
        for tree_id, *tree in connection.execute(
            "select tree_id, region_ids, len(list_filter(node_attributes, lambda a: a = -1)),"
            f" predicted::blob[], unrouted::blob from stored_trees where {runs}"
            " and len(node_attributes) > 0 order by tree_id"
        ).fetchall():
            if fault := regions.tree_fault(*tree):
                yield Defect(f"tree {tree_id} {fault}", series_id)
        if unused := regions.ids[~regions.is_used].tolist():
            yield Defect(f"region {unused[0]} belongs to no tree", series_id, len(unused))


def _bits(bitmap: bytes) -> Array:
    return np.unpackbits(np.frombuffer(bitmap, np.uint8))


def _stale_scores(connection: DuckDBPyConnection) -> Iterator[Defect]:
    """Compute the cached scores again, and find those that differ."""
    scored = column(connection, "select series_id from stored_series where scored_runs > 0")
    for cache in CACHES:
        fill_table(connection, f"fresh_{cache}", [f"from {cache} limit 0"])
    for cache, query in computed_caches(connection, scored) if scored else ():
        connection.execute(f"insert into fresh_{cache} by name {query}")
    for cache in CACHES:
        columns = column(connection, f"describe {cache}")
        key = [name for name in columns if name not in _FIGURES]
        is_same_row = " and ".join(f"a.{name} is not distinct from b.{name}" for name in key)
        is_same = " and ".join(
            f"coalesce(abs(a.{name} - b.{name}) <= {_TOLERANCE},"
            f" a.{name} is not distinct from b.{name})"
            for name in columns
            if name in _FIGURES
        )
        place = ", ".join(f"'{name} ' || coalesce(a.{name}, b.{name})" for name in key[1:])
        yield from _defects_of(
            connection,
            "select coalesce(a.series_id, b.series_id) as series_id,"
            f" '{cache} differs from the SQL at ' || concat_ws(', ', {place}) as text"
            f" from {cache} as a full join fresh_{cache} as b on {is_same_row}"
            f" where a.series_id is null or b.series_id is null or not ({is_same})",
        )


def _broken_models(connection: DuckDBPyConnection) -> Iterator[Defect]:
    """Find models whose stored parts are missing, or disagree with one another."""
    shown = "null::integer as series_id, concat('the model ', model, ' ', fault) as text"
    yield from _defects_of(connection, f"select {shown} from ({statement('model_gaps')})")
    for stored in catalogue.all_versions(connection):
        if fault := _model_fault(connection, stored):
            yield Defect(f"{stored.title} {fault}")


def _model_fault(connection: DuckDBPyConnection, stored: catalogue.StoredVersion) -> str | None:
    try:
        version = stored.load()
    except AlstabError:
        return "has a document that cannot be read"
    rows = select(connection, f"from _model_regions() where {stored.condition}").records
    regions, leaves = {row["rule"]: Region.of(row) for row in rows}, version.tree.regions()
    if sorted(row["rule"] for row in rows) != sorted(version.rules[list(leaves)]):
        return "has other rules than its document"
    counts: Counter[tuple[int, str]] = Counter()
    for leaf, region in leaves.items():
        if regions[rule := int(version.rules[leaf])] != region:
            return f"has another rule {rule} than its document"
        for name, count in zip(version.tree.classes, version.counts[leaf].tolist(), strict=True):
            counts[rule, name] = count
    tested = connection.execute(
        "select rule, actual, sum(row_count) from stored_model_trials"
        f" where {stored.condition} group by all"
    ).fetchall()
    labelled = scalar(connection, statement("rows_learnt", mine=stored.condition))
    is_alike = counts == Counter({(rule, name): count for rule, name, count in tested if rule})
    if not is_alike or sum(count for _, _, count in tested) != labelled:
        return "has figures from other rows than those that it learnt from"
    return None


# Each check's function, and what is true if it finds nothing.
_CHECKS: dict[str, tuple[Callable[[DuckDBPyConnection], Iterable[Defect]], str]] = {
    "duplicates": (_duplicates, "nothing is stored twice"),
    "orphans": (_orphans, "every row has its study, dataset and unit"),
    "gaps": (partial(_defects_of, query=statement("gaps")), "every stored unit is whole"),
    "datasets": (_changed_datasets, "each dataset is the data that was added"),
    "splits": (
        partial(_defects_of, query=statement("split_faults")),
        "each evaluation set agrees with its dataset",
    ),
    "trees": (
        _broken_trees,
        "regions partition each evaluation set, and predictions agree with them",
    ),
    "scores": (_stale_scores, "cached scores equal the SQL recomputed"),
    "models": (_broken_models, "each model's rules and figures agree with its tree and its rows"),
}
