"""Turns a file, a name or a table in memory into a Dataset.

`load` reads a first table: `infer_schema` decides what its columns hold, and `apply_schema` builds
the dataset. `match` reads a later table by giving `apply_schema` the schema that a model stored.
"""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from alstab import limits
from alstab.data.dataset import UNLABELLED, Attribute, Dataset
from alstab.data.dates import parse_periods
from alstab.data.options import Loading, Reading, Source, as_texts, checked_name
from alstab.data.parser import ColumnParser, ParsedColumn, StrayWordsError, TargetCut, parse_cut
from alstab.data.schema import InputSchema, TableFormat
from alstab.data.sources import SourceInfo, open_source
from alstab.data.table import RawColumn, RawTable, default_name, shorten
from alstab.data.values import (
    are_versions,
    check_na,
    check_spellings,
    check_versions,
    is_number,
    list_groups,
    near_duplicates,
    normalise_value,
)
from alstab.errors import AlstabError, AlstabWarning, listing, unknown_name
from alstab.text import counted

# Two classes, each with a third to hold out.
MIN_ROWS = 6

_TARGET_NAMES = ("target", "class", "label")


@dataclass(frozen=True)
class LoadedData:
    """A dataset, the table and the schema that it was read from, and what to tell the user."""

    dataset: Dataset
    notes: list[str]
    read_log: list[str]  # lines of the summary that say how the source was read
    table: RawTable  # one row for each of the dataset's, with every column, dropped ones too
    schema: InputSchema  # for reading a later table in the same way

    @property
    def summary(self) -> list[str]:
        """The lines for the user. Rows that were read for a model are not described in full."""
        described = _describe(self.dataset) if self.dataset.name else []
        return [*self.read_log[:1], *described, *self.read_log[1:]]

    def take(self, rows: NDArray[np.intp]) -> "LoadedData":
        """Return the dataset and the table of the rows at these positions."""
        return replace(self, dataset=self.dataset.take(rows), table=self.table.take(rows))


class ColumnRoles(NamedTuple):
    """The options that name columns, resolved against one table."""

    target: RawColumn  # with the cut's classes in place of its numbers, if there is a cut
    cut: TargetCut | None
    group: str | None
    time: str | None
    left_out: set[str]  # every column that is not an attribute
    nominal: set[str]


class Inference(NamedTuple):
    """A schema, and by name the columns that were parsed in inferring it."""

    schema: InputSchema
    parsed: dict[str, ParsedColumn]


def load(source: Source, options: Loading) -> LoadedData:
    """Read a file, a built-in dataset, `openml:ID` or a DataFrame, and infer its schema."""
    table, origin = open_source(source, options)
    try:
        return load_table(table, origin, options)
    except AlstabError as error:
        # A header that was guessed wrongly is the likeliest cause of any later error.
        raise AlstabError(" ".join([str(error), *table.header_notes])) from None


def load_table(table: RawTable, origin: SourceInfo, options: Loading) -> LoadedData:
    """Do the second half of `load`, for a caller that must see or change the columns first."""
    roles, notes = _resolve_roles(table, options), list(table.notes)
    if not options.keep_unlabelled:
        table, roles = _drop_unlabelled(table, roles, options, notes)
    parser = ColumnParser(table, options)
    schema, parsed = _infer_schema(parser, roles, options)
    dataset = _apply_schema(parser, schema, parsed)

    positive = (roles.cut.classes[1],) if roles.cut else as_texts(options.positive)
    if not positive and dataset.target == table.target:
        positive = origin.positive
    dataset = replace(
        dataset,
        name=origin.name if options.name is None else checked_name("--name", options.name),
        positive=_positive_classes(dataset, positive, options.keep_unlabelled),
        source=origin.description,
    )
    notes += parser.notes
    if positive and not dataset.positive:
        notes.append(f"No row has the positive class {listing(map(repr, positive))} yet.")

    commas = ", with decimal commas" if "," in parser.decimal_marks else ""
    lines = [f"Read {table.source} as {table.form}{commas}"]
    if options.target is None and table.target is None:
        lines.append(f"Took {dataset.target!r} as the target; --target chooses another")
    if ignored := sorted(table.ignored - {dataset.target}):
        lines.append(f"Left out, as the source asks: {listing(ignored)}")
    if spellings := sorted(parser.unknown_spellings):
        lines.append(f"Read as unknown: {listing(spellings)} (--known keeps one as a value)")
    return LoadedData(dataset, notes, lines, replace(table, decimal=parser.table_mark()), schema)


def _infer_schema(parser: ColumnParser, roles: ColumnRoles, options: Loading) -> Inference:
    """Decide what each column of the parser's table holds, and how it is written."""
    table = parser.table
    labels = _infer_labels(parser, roles, options.keep_unlabelled)
    attributes = _infer_attributes(parser, roles)
    times = [] if roles.time is None else [parser.infer_times(table.column(roles.time))]
    parsed = {one.attribute.name: one for one in (*attributes, *times)}
    table_format = TableFormat(
        columns={name: parser.formats[name] for name in parsed},
        order=table.names,
        target=roles.target.name,
        has_header=options.header_row != 0,
        separator=table.separator,
        unknown=list(as_texts(options.unknown)),
        known=list(as_texts(options.known)),
    )
    if roles.group is not None:
        table_format["group"] = roles.group
    if roles.time is not None:
        table_format["time"] = roles.time
    if roles.cut:
        table_format["cut"] = roles.cut.classes[1]
    schema = InputSchema(
        tuple(one.attribute for one in attributes),
        labels.attribute,
        table_format,
        with_group_and_time=True,
    )
    return Inference(schema, parsed | {roles.target.name: labels})


def _apply_schema(
    parser: ColumnParser, schema: InputSchema, parsed: Mapping[str, ParsedColumn] = {}
) -> Dataset:
    """Build a nameless dataset from the parser's table. Columns in `parsed` are not parsed again.

    Values and classes that the schema lacks are appended to its own. An absent attribute is
    unknown in every row. If the schema has no target, every row is UNLABELLED.
    """
    table, columns = parser.table, schema.find_columns(parser.table)
    attributes = list(schema.attributes)
    cells = np.full((len(table), len(attributes)), np.nan)
    for position, attribute in enumerate(schema.attributes):
        if column := columns.get(attribute.name):
            one = parsed.get(attribute.name) or _encode_attribute(parser, schema, column, attribute)
            attributes[position], cells[:, position] = one

    target, codes = Attribute("", ()), np.full(len(table), np.nan)
    if schema.target is not None:
        column = columns[schema.target.name]
        target, codes = parsed.get(column.name) or _encode_labels(
            parser, schema, column, schema.target
        )
    groups = times = None
    if schema.group:
        groups = parser.groups(columns[schema.group.name])
    if schema.time:
        column = columns[schema.time.name]
        times = parsed[column.name].cells if parsed else parser.encode_numeric(column)
        parser.require_times(column, times)

    formats = [schema.column_formats.get(name, {}) for name, _ in attributes]
    return Dataset(
        name="",
        attributes=tuple(attributes),
        cells=cells,
        target=target.name,
        classes=target.values or (),
        labels=np.nan_to_num(codes, nan=UNLABELLED).astype(np.int32),
        source=table.source,
        group_column=schema.group.name if schema.group else None,
        groups=groups,
        time_column=schema.time.name if schema.time else None,
        times=times,
        dates=tuple(
            name
            for (name, _), one in zip(attributes, formats, strict=True)
            if one.get("kind") == "date"
        ),
        ordered=tuple(  # a new value has no place in the order
            name
            for (name, values), one in zip(attributes, formats, strict=True)
            if values and one.get("ordered_values") == len(values)
        ),
        is_independent=schema.format.get("independent", False),
    )


def _resolve_roles(table: RawTable, options: Loading) -> ColumnRoles:
    dropped = {table.column(name).name for name in as_texts(options.drop)}
    nominal = {table.column(name).name for name in as_texts(options.nominal)}
    group, time, named_target = (
        None if name is None else table.column(as_texts(name)[0]).name
        for name in (options.group, options.time, options.target)
    )
    for flag, name in (("--group", group), ("--time", time)):
        if name is not None:
            if name == named_target:
                raise AlstabError(f"{name!r} is the target, so it cannot be the {flag} too.")
            dropped.add(name)
    target = _target_column(table, named_target or table.target, dropped)
    if cut := _find_cut(as_texts(options.positive), target):
        target = ColumnParser(table, options).apply_cut(target, cut)
    check_na(table, target, options, is_target=True)
    return ColumnRoles(target, cut, group, time, dropped | table.ignored | {target.name}, nominal)


def _target_column(table: RawTable, name: str | None, dropped: set[str]) -> RawColumn:
    """Return the column that is named, else one with a usual name for a target, else the last."""
    if name is not None:
        column = table.column(name)
        if column.name in dropped:
            raise AlstabError(f"{column.name!r} is the target, so --drop cannot leave it out.")
        return column
    left = [column for column in table.columns if column.name not in dropped and column.is_named]
    if not left:
        raise AlstabError(f"--drop leaves no column of {table.source}.")
    by_name = {column.name.casefold(): column for column in left}
    if usual := next((by_name[name] for name in _TARGET_NAMES if name in by_name), None):
        return usual
    # If the header omits only the first column, and the last holds fractions, the first is it.
    if left[0].name == default_name(0) and not left[-1].name.startswith("column"):
        last = left[-1].texts.drop_null()[:100].to_pylist()
        if all(map(is_number, last)) and any("." in text for text in last):
            return left[0]
    return left[-1]


def _find_cut(positive: tuple[str, ...], target: RawColumn) -> TargetCut | None:
    """Return the cut that --positive names. A class that is spelled like a cut is not one."""
    classes = {*target.texts.unique().to_pylist(), *(target.values or ())} if positive else set()
    cuts = [cut for text in positive if text not in classes and (cut := parse_cut(text))]
    if cuts and len(positive) > 1:
        raise AlstabError(
            f"--positive {cuts[0].classes[1]!r} makes two classes. Give no other --positive."
        )
    return cuts[0] if cuts else None


def _drop_unlabelled(
    table: RawTable, roles: ColumnRoles, options: Loading, notes: list[str]
) -> tuple[RawTable, ColumnRoles]:
    target = roles.target
    is_empty = np.isnan(ColumnParser(table, options).infer_nominal(target).cells)
    if not is_empty.any():
        return table, roles
    rows = table.row_numbers[is_empty]
    notes.append(
        f"Left out {counted(len(rows), 'row')} whose {target.name!r} is empty or unknown: "
        f"{'row' if len(rows) == 1 else 'rows'} {listing(rows)}."
    )
    kept = np.flatnonzero(~is_empty)
    return table.take(kept), roles._replace(target=replace(target, raw=target.raw.take(kept)))


def _infer_labels(parser: ColumnParser, roles: ColumnRoles, may_lack_classes: bool) -> ParsedColumn:
    """Parse the target, and check that a tree could learn it."""
    table, name = parser.table, roles.target.name
    labels = parser.infer_nominal(roles.target)
    classes, codes = labels.attribute.values or (), labels.cells[~np.isnan(labels.cells)]
    has_one_class = len(np.unique(codes)) == 1
    if roles.cut and has_one_class and len(codes) == len(table):
        numbers = parser.numbers(table.column(name), bounds=True).cells
        raise AlstabError(
            f"--positive {roles.cut.classes[1]!r} leaves one class, since {name!r} runs from "
            f"{np.nanmin(numbers):g} to {np.nanmax(numbers):g}. Choose a cut between those."
        )
    if len(classes) > limits.MAX_CLASSES:
        cure = "If it is a measurement, cut it in two with --positive '>X'. Or check --target"
        raise limits.limit_error(f"The target {name!r}", limits.MAX_CLASSES, "classes", cure)
    if not may_lack_classes:
        if not len(codes):
            raise AlstabError(f"The target {name!r} is empty in every row. Check --target.")
        if len(codes) < MIN_ROWS:
            raise AlstabError(
                f"{table.source} has too few rows: {len(codes)} with a label, where growing and "
                f"testing a tree takes at least {MIN_ROWS}."
            )
        if has_one_class:
            raise AlstabError(
                f"The target {name!r} has only one class, {classes[int(codes[0])]!r}, and a tree "
                "needs two. Add rows of another class, or check --target."
            )
    if roles.target.values is None and name not in roles.nominal:
        check_spellings(table, roles.target, classes, labels.cells)
    return labels


def _infer_attributes(parser: ColumnParser, roles: ColumnRoles) -> list[ParsedColumn]:
    table, attributes = parser.table, []
    for column in table.columns:
        if column.name in roles.left_out:
            continue
        if not column.is_named:
            parser.notes.append(f"Left out {column.name!r}: an index, or a column without a name.")
            continue
        is_forced = column.name in roles.nominal
        parsed = parser.infer_nominal(column) if is_forced else parser.infer(column)
        if parsed.attribute.values is not None:
            check_na(table, column, parser.reading, is_target=False)
        elif column.kind == "undeclared" and not parser.reading.decimal:
            check_versions(table, column)
        if not table.has_schema and np.isnan(parsed.cells).all():
            parser.notes.append(f"Left out column {column.name!r}, which has no values.")
        else:
            attributes.append(parsed)
    if not attributes:
        raise AlstabError(
            f"{table.source} has no column to learn from besides the target. Check --drop, and "
            "--separator if the columns ran together."
        )
    return attributes


def _encode_attribute(
    parser: ColumnParser, schema: InputSchema, column: RawColumn, attribute: Attribute
) -> ParsedColumn:
    """Read a column as a fitted attribute, or as unknown if it is unreadable and not needed."""
    is_needed = attribute.name in schema.needed
    try:
        if attribute.values is None:
            return ParsedColumn(attribute, parser.encode_numeric(column))
        parsed = parser.encode_nominal(column, attribute, noun="value" if is_needed else None)
        if len(parsed.attribute.values or ()) > limits.MAX_NOMINAL_VALUES:
            raise limits.limit_error(f"Column {column.name!r}", limits.MAX_NOMINAL_VALUES, "values")
    except AlstabError as error:
        if is_needed or schema.for_training:
            raise
        parser.notes.append(f"{error} The model can do without it, so it is taken as unknown.")
        return ParsedColumn(attribute, np.full(len(parser.table), np.nan))
    return parsed


def _encode_labels(
    parser: ColumnParser, schema: InputSchema, column: RawColumn, target: Attribute
) -> ParsedColumn:
    if cut := parse_cut(schema.format.get("cut", "")):
        column = parser.apply_cut(column, cut)
    labels = parser.encode_nominal(column, target, noun="class")
    fitted, classes = target.values or (), labels.attribute.values or ()
    if (alike := near_duplicates(classes)) != near_duplicates(fitted):
        cited = parser.table.cite(column, np.flatnonzero(labels.cells >= len(fitted)))
        raise AlstabError(
            f"The target {column.name!r} has a class in two spellings: {list_groups(alike)}. Its "
            f"new labels are {cited}. Spell them as they were in fitting."
        )
    if len(classes) > limits.MAX_CLASSES:
        what, cure = f"The target {target.name!r}", "Check that it holds the labels"
        raise limits.limit_error(what, limits.MAX_CLASSES, "classes", cure)
    return labels


def _positive_classes(
    dataset: Dataset, wanted: tuple[str, ...], may_lack_classes: bool
) -> tuple[str, ...]:
    """Return the classes that --positive names. Until two have occurred, it may name any."""
    classes, present = dataset.classes, set(dataset.class_sizes())
    chosen = {name if name in classes else normalise_value(name.strip()) for name in wanted}
    if len(present) >= 2 or not may_lack_classes:
        if absent := sorted(chosen - set(classes)):
            raise unknown_name("class", absent[0], classes)
        if chosen and not (present & chosen and present - chosen):
            raise AlstabError(
                f"--positive covers {'every' if present & chosen else 'no'} row, which leaves one "
                f"class. Name some, but not all, of {listing(sorted(present))}."
            )
    return tuple(name for name in classes if name in chosen)


def _describe(dataset: Dataset) -> list[str]:
    """Return lines that count the dataset's rows, attributes, classes and unknown cells."""
    lines = [f"{counted(len(dataset), 'row')}, {counted(len(dataset.attributes), 'attribute')}"]
    for kind, is_numeric in (("Numeric", True), ("Nominal", False)):
        names = [name for name, values in dataset.attributes if (values is None) == is_numeric]
        if names:
            lines.append(f"{kind} ({len(names):,}): {listing(map(shorten, names))}")
    is_labelled = dataset.labels != UNLABELLED
    sizes = np.bincount(dataset.labels[is_labelled], minlength=len(dataset.classes))
    classes = (f"{shorten(name)} ({n:,})" for name, n in zip(dataset.classes, sizes, strict=True))
    lines.append(f"Classes of {dataset.target!r}: {listing(classes) or 'none yet'}")
    if dataset.positive:
        lines.append(f"Positive, against the rest: {listing(dataset.positive)}")
    if dataset.groups is not None:
        lines.append(f"Groups, by {dataset.group_column!r}: {len(dataset.groups.unique()):,}")
    if dataset.times is not None:
        lines.append(
            f"Times, by {dataset.time_column!r}: {len(np.unique(dataset.times)):,} different"
        )
    if not is_labelled.all():
        lines.append(f"Without a label: {counted(int((~is_labelled).sum()), 'row')}")
    counts = np.isnan(dataset.cells).sum(axis=0)
    by_column = [
        f"{shorten(attribute.name)} ({count:,})"
        for attribute, count in zip(dataset.attributes, counts, strict=True)
        if count
    ]
    unknown = f"{counted(int(counts.sum()), 'cell')}, in {listing(by_column)}"
    lines.append(f"Unknown: {unknown if by_column else 'no cells'}")
    return lines


def match(source: Source, schema: InputSchema, reading: Reading) -> LoadedData:
    """Read a source by a stored schema, finding its columns by name. See `apply_schema`."""
    # --unknown and --known still hold from fitting, unless this call says the opposite.
    unknown, known = as_texts(reading.unknown), as_texts(reading.known)
    reading = replace(
        reading,
        unknown=[*unknown, *(one for one in schema.format.get("unknown", ()) if one not in known)],
        known=[*known, *(one for one in schema.format.get("known", ()) if one not in unknown)],
    )
    table, _ = open_source(source, reading, schema)
    if not isinstance(source, str | os.PathLike):
        table = _name_by_position(table, schema)
    columns = schema.find_columns(table)
    used = {column.name for column in columns.values()}
    unused = [name for name in table.names if name not in used]
    _require_columns(table.source, schema, columns, unused)

    parser = ColumnParser(table, reading, schema)
    dataset = _apply_schema(parser, schema)
    table = replace(table, decimal=parser.table_mark())
    notes = [*table.notes, *parser.notes]
    if counts := [
        f"{name!r} ({counted(int(count), 'row')})"
        for (name, _), count in zip(
            dataset.attributes, np.isnan(dataset.cells).sum(axis=0), strict=True
        )
        if count and name in schema.needed
    ]:
        notes.append(f"Some values that the model needs are unknown: {listing(counts)}.")

    commas = ", with decimal commas" if table.decimal == "," else ""
    lines = [f"Read {table.source} as {table.form}{commas}", counted(len(table), "row")]
    renamed = [f"{one.name!r} for {name!r}" for name, one in columns.items() if one.name != name]
    if renamed:
        lines.append(f"Took {listing(renamed)}")
    if missing := [name for name in schema.columns if name not in columns]:
        lines.append(f"Not there, so unknown in every row: {listing(missing)}")
    if unused:
        lines.append(f"Not used: {listing(unused)}")
    return LoadedData(dataset, notes, lines, table, schema)


def _name_by_position(table: RawTable, schema: InputSchema) -> RawTable:
    """Give the schema's names to columns that are only numbered, as those of an array are."""
    numbers = [name.removeprefix("x") for name in table.names]
    if schema.positions(table.names) or numbers != [str(at) for at in range(len(numbers))]:
        return table
    names = schema.names_by_position(table.source, len(numbers))
    columns = (replace(one, name=name) for one, name in zip(table.columns, names, strict=True))
    return replace(table, columns=tuple(columns))


def _require_columns(
    source: str, schema: InputSchema, columns: dict[str, RawColumn], unused: list[str]
) -> None:
    others = f" Its other columns are {listing(map(repr, unused))}." if unused else ""
    missing = [name for name, _ in schema.attributes if name not in columns]
    lacks_all = missing if len(missing) == len(schema.attributes) else []
    if wanted := [name for name in missing if name in schema.needed] or lacks_all:
        raise AlstabError(
            f"{source} lacks {counted(len(wanted), 'column')} that the model needs: "
            f"{listing(map(repr, wanted))}. Add or rename {'it' if len(wanted) == 1 else 'them'}; "
            f"a cell may be left empty if it is unknown.{others}"
        )
    for flag, column in (("--group", schema.group), ("--time", schema.time)):
        if column and column.name not in columns:
            raise AlstabError(
                f"The model was fitted with {flag} {column.name!r}, and {source} lacks that "
                "column. Add or rename it."
            )
    if schema.target and schema.target.name not in columns:
        raise AlstabError(
            f"{source} has no labels: the column {schema.target.name!r} is missing. Add or "
            f"rename it.{others}"
        )


def side_table(source: Source) -> pa.Table:
    """Read a table for a user's SQL to join. It keeps all its rows, and its codes stay text."""
    table, _ = open_source(source, Reading(every_row=True))
    if table.parquet is not None:
        return table.parquet
    parser = ColumnParser(table, Reading())
    parser.can_drop = False
    columns = {column.name: _side_column(parser, column) for column in table.columns}
    for note in table.notes:
        warnings.warn(f"{table.source}: {note}", AlstabWarning, stacklevel=2)
    return pa.table(columns)


def _side_column(parser: ColumnParser, column: RawColumn) -> pa.Array:
    """Return numbers or dates if every cell is plainly one, and otherwise the text as it stands."""
    if column.problem:
        raise AlstabError(column.problem)
    texts = column.texts
    has_codes = pc.match_substring_regex(texts, r"^0\d+$|^[<>]").true_count or are_versions(texts)
    if column.kind == "nominal" or (column.kind == "undeclared" and has_codes):
        return texts
    try:
        parsed = parser.infer(column)
    except StrayWordsError:
        return texts
    cells, known = pa.array(parsed.cells, from_pandas=True), parsed.cells[~np.isnan(parsed.cells)]
    kind = parser.formats[column.name]["kind"]
    if kind == "nominal" or (kind == "date" and parse_periods(texts, is_time=False) is not None):
        return texts
    if kind == "date":
        microseconds = pa.array(np.round(parsed.cells * 86_400e6), from_pandas=True)
        return microseconds.cast(pa.int64(), safe=False).cast(pa.timestamp("us"))
    if not (np.isfinite(known) & (known == np.round(known))).all():
        return cells
    return cells.cast(pa.int64()) if (np.abs(known) < 2**53).all() else texts  # long identifiers
