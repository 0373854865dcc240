"""Turns a file, a name or a table in memory into a Dataset.

`load` reads a first table, and infers a schema of what its columns hold. `match` reads a later
table by the schema that a model stored. Both build their dataset in `_apply_schema`.
"""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from alstab import limits
from alstab.data.dataset import UNLABELLED, Attribute, Dataset
from alstab.data.dates import parse_periods
from alstab.data.options import Loading, Reading, Source, as_texts, checked_name
from alstab.data.parser import ColumnParser, ParsedColumn, UnparsedCellsError, parse_cut
from alstab.data.schema import InputSchema, TableFormat
from alstab.data.sources import SourceInfo, open_source
from alstab.data.table import RawColumn, RawTable, default_name, is_in, matches, shorten
from alstab.data.values import (
    are_versions,
    conventional_positive,
    is_number,
    list_alike,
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
    dropped, nominal = table.resolve(options.drop), table.resolve(options.nominal)
    table_format = _table_format(table, options, dropped)
    target, cut = table.column(table_format["target"]), table_format.get("cut")
    if cut:
        target = ColumnParser(table, options).apply_cut(target, cut)
    _check_na(table, target, options, is_target=True)
    notes = list(table.notes)
    if not options.keep_unlabelled:
        is_empty = np.isnan(ColumnParser(table, options).infer_nominal(target).cells)
        if len(rows := table.row_numbers[is_empty]):
            notes.append(
                f"Left out {counted(len(rows), 'row')} whose {target.name!r} is empty or unknown: "
                f"{'row' if len(rows) == 1 else 'rows'} {listing(rows)}."
            )
            kept = np.flatnonzero(~is_empty)
            table, target = table.take(kept), replace(target, raw=target.raw.take(kept))

    parser = ColumnParser(table, options)
    labels = _infer_labels(parser, target, cut, options.keep_unlabelled)
    if target.values is None and target.name not in nominal:
        _check_spellings(table, target, labels)
    roles = map(table_format.get, ("target", "group", "time"))
    parsed = _infer_attributes(parser, {*dropped, *table.ignored, *roles}, nominal)
    attributes = tuple(one.attribute for one in parsed.values())
    if (time := table_format.get("time")) is not None:
        parsed[time] = parser.infer_times(table.column(time))
    table_format["columns"] = {name: parser.formats[name] for name in parsed}
    schema = InputSchema(attributes, labels.attribute, table_format, with_group_and_time=True)
    dataset = _apply_schema(parser, schema, parsed | {target.name: labels})

    positive = (cut,) if cut else as_texts(options.positive)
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
    table = replace(table, decimal=parser.table_decimal_mark())
    return LoadedData(dataset, notes, lines, table, schema)


def match(source: Source, schema: InputSchema, reading: Reading) -> LoadedData:
    """Read a source by a stored schema, finding its columns by name."""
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
    table = replace(table, decimal=parser.table_decimal_mark())
    notes = [*table.notes, *parser.notes]
    gaps = _count_unknown(dataset).items()
    if counts := [f"{name!r} ({counted(n, 'row')})" for name, n in gaps if name in schema.needed]:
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
    if wanted := schema.target:
        column, cut = columns[wanted.name], schema.format.get("cut", "")
        target, codes = parsed.get(column.name) or _encode_labels(parser, column, cut, wanted)
    group, time, times = schema.role("group"), schema.role("time"), None
    groups = parser.groups(columns[group]) if group else None
    if time:
        times = parsed[time].cells if parsed else parser.encode_numeric(columns[time])
        parser.require_times(columns[time], times)

    formats = [(name, values, schema.column_formats.get(name, {})) for name, values in attributes]
    return Dataset(
        name="",
        attributes=tuple(attributes),
        cells=cells,
        target=target.name,
        classes=target.values or (),
        labels=np.nan_to_num(codes, nan=UNLABELLED).astype(np.int32),
        source=table.source,
        group_column=group,
        groups=groups,
        time_column=time,
        times=times,
        dates=tuple(name for name, _, one in formats if one.get("kind") == "date"),
        ordered=tuple(  # a new value has no place in the order
            name for name, own, one in formats if own and one.get("ordered_values") == len(own)
        ),
        is_independent=schema.format.get("independent", False),
    )


def _table_format(table: RawTable, options: Loading, dropped: set[str]) -> TableFormat:
    """Resolve the target, its cut, the group and the time. The columns' formats are left empty."""
    group, time, named_target = (
        None if name is None else table.column(as_texts(name)[0]).name
        for name in (options.group, options.time, options.target)
    )
    if named_target is not None and named_target in (group, time):
        flag = "--group" if named_target == group else "--time"
        raise AlstabError(f"{named_target!r} is the target, so it cannot be the {flag} too.")
    target = _target_column(table, named_target or table.target, {*dropped, group, time})
    table_format = TableFormat(
        columns={},
        order=table.names,
        target=target.name,
        has_header=options.header_row != 0,
        separator=table.separator,
        unknown=list(as_texts(options.unknown)),
        known=list(as_texts(options.known)),
    )
    if group is not None:
        table_format["group"] = group
    if time is not None:
        table_format["time"] = time
    positive = as_texts(options.positive)
    # A class that is spelled like a cut is not one.
    classes = {*target.texts.unique().to_pylist(), *(target.values or ())} if positive else set()
    cuts = [cut for text in positive if text not in classes and (cut := parse_cut(text))]
    if cuts and len(positive) > 1:
        raise AlstabError(f"--positive {cuts[0]!r} makes two classes. Give no other --positive.")
    if cuts:
        table_format["cut"] = cuts[0]
    return table_format


def _target_column(table: RawTable, name: str | None, dropped: set[str | None]) -> RawColumn:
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


def _infer_labels(
    parser: ColumnParser, target: RawColumn, cut: str | None, may_lack_classes: bool
) -> ParsedColumn:
    """Parse the target, and check that a tree could learn it."""
    table, name = parser.table, target.name
    labels = parser.infer_nominal(target)
    classes, codes = labels.attribute.values or (), labels.cells[~np.isnan(labels.cells)]
    has_one_class = len(np.unique(codes)) == 1
    if cut and has_one_class and len(codes) == len(table):
        numbers, _ = parser.numbers(table.column(name), censored=True)
        raise AlstabError(
            f"--positive {cut!r} leaves one class, since {name!r} runs from "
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
    return labels


def _check_spellings(table: RawTable, target: RawColumn, labels: ParsedColumn) -> None:
    """Refuse a target with classes like ok and OK."""
    classes, codes = labels.attribute.values or (), labels.cells
    if alike := near_duplicates(classes):
        sizes = np.bincount(codes[codes >= 0].astype(np.intp))
        suspects = {name for group in alike for name in group}
        rarest = next(code for code in sizes.argsort() if classes[code] in suspects)
        raise AlstabError(
            f"The target {target.name!r} has a class in two spellings: {list_alike(classes)}. See "
            f"{table.cite(target, np.flatnonzero(codes == rarest))}. Spell them alike, or if they "
            f"are different classes, pass --nominal {target.name!r}."
        )


def _check_na(table: RawTable, column: RawColumn, reading: Reading, *, is_target: bool) -> None:
    """Refuse an NA that could be a value, such as North America, as well as unknown.

    It is taken as unknown if a column of numbers has NA too.
    """
    named = (*as_texts(reading.known), *as_texts(reading.unknown))
    if column.kind != "undeclared" or "NA" in named:
        return
    if not (is_na := is_in(column.texts, ["NA"])).any():
        return
    others = column.texts.filter(~is_na).drop_null().unique()[:1000].to_pylist()
    are_codes = all(text.isalpha() and text.isupper() and 1 < len(text) <= 5 for text in others)
    is_plain = conventional_positive(others) or all(map(is_number, others))
    if is_plain or not (is_target or are_codes):
        return
    for other in table.columns:
        if (is_other := pc.not_equal(other.texts, "NA")).false_count:
            rest = other.texts.filter(is_other)[:100].to_pylist()
            if rest and all(map(is_number, rest)):
                return
    raise AlstabError(
        f"Column {column.name!r} has {table.cite(column, np.flatnonzero(is_na))}, which could be a "
        f"{'class' if is_target else 'value'} like {others[0]!r} or stand for unknown. Say which: "
        "--known NA or --unknown NA."
    )


def _infer_attributes(
    parser: ColumnParser, left_out: set[object], nominal: set[str]
) -> dict[str, ParsedColumn]:
    table, attributes = parser.table, {}
    for column in (one for one in table.columns if one.name not in left_out):
        if not column.is_named:
            parser.notes.append(f"Left out {column.name!r}: an index, or a column without a name.")
            continue
        parsed = parser.infer_nominal(column) if column.name in nominal else parser.infer(column)
        may_be_versions = column.kind == "undeclared" and not parser.reading.decimal
        if parsed.attribute.values is not None:
            _check_na(table, column, parser.reading, is_target=False)
        elif may_be_versions and are_versions(column.texts):
            cited = table.cite(column, np.flatnonzero(matches(column.texts, r"\.[1-9]0$"))[:1])
            raise AlstabError(
                f"Column {column.name!r} has {cited} beside numbers with one decimal, as versions "
                f"do. If they are names, pass --nominal {column.name!r}. If they are numbers, pass "
                "--decimal point."
            )
        if not table.has_schema and np.isnan(parsed.cells).all():
            parser.notes.append(f"Left out column {column.name!r}, which has no values.")
        else:
            attributes[column.name] = parsed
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
    parser: ColumnParser, column: RawColumn, stored_cut: str, target: Attribute
) -> ParsedColumn:
    if cut := parse_cut(stored_cut):
        column = parser.apply_cut(column, cut)
    labels = parser.encode_nominal(column, target, noun="class")
    fitted, classes = target.values or (), labels.attribute.values or ()
    if near_duplicates(classes) != near_duplicates(fitted):
        cited = parser.table.cite(column, np.flatnonzero(labels.cells >= len(fitted)))
        raise AlstabError(
            f"The target {column.name!r} has a class in two spellings: {list_alike(classes)}. Its "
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
    sizes = dataset.class_sizes()
    classes = (f"{shorten(name)} ({sizes.get(name, 0):,})" for name in dataset.classes)
    lines.append(f"Classes of {dataset.target!r}: {listing(classes) or 'none yet'}")
    if dataset.positive:
        lines.append(f"Positive, against the rest: {listing(dataset.positive)}")
    if dataset.groups is not None:
        lines.append(f"Groups, by {dataset.group_column!r}: {len(dataset.groups.unique()):,}")
    if dataset.times is not None:
        count = len(np.unique(dataset.times))
        lines.append(f"Times, by {dataset.time_column!r}: {count:,} different")
    if unlabelled := len(dataset) - sum(sizes.values()):
        lines.append(f"Without a label: {counted(unlabelled, 'row')}")
    counts = _count_unknown(dataset)
    by_column = listing(f"{shorten(name)} ({count:,})" for name, count in counts.items())
    unknown = f"{counted(sum(counts.values()), 'cell')}, in {by_column}"
    lines.append(f"Unknown: {unknown if counts else 'no cells'}")
    return lines


def _count_unknown(dataset: Dataset) -> dict[str, int]:
    """Count the unknown cells of each attribute that has any."""
    counts = np.isnan(dataset.cells).sum(axis=0).tolist()
    return {one.name: n for one, n in zip(dataset.attributes, counts, strict=True) if n}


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
    for flag, name in (("--group", schema.role("group")), ("--time", schema.role("time"))):
        if name and name not in columns:
            raise AlstabError(
                f"The model was fitted with {flag} {name!r}, and {source} lacks that column. Add "
                "or rename it."
            )
    if schema.target and schema.target.name not in columns:
        raise AlstabError(
            f"{source} has no labels: the column {schema.target.name!r} is missing. Add or "
            f"rename it.{others}"
        )


def _side_column(parser: ColumnParser, column: RawColumn) -> pa.Array:
    """Return numbers or dates if every cell is plainly one, and otherwise the text as it stands."""
    if column.problem:
        raise AlstabError(column.problem)
    texts = column.texts
    has_codes = matches(texts, r"^0\d+$|^[<>]").any() or are_versions(texts)
    if column.kind == "nominal" or (column.kind == "undeclared" and has_codes):
        return texts
    try:
        parsed = parser.infer(column)
    except UnparsedCellsError:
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
