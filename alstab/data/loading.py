"""The one way from a file, a name or a DataFrame to a Dataset."""

from dataclasses import dataclass, replace
from typing import Literal, cast

import numpy as np
from numpy.typing import NDArray

from alstab import limits
from alstab.data.columns import ambiguity
from alstab.data.columns.cuts import Cut, cut_in
from alstab.data.columns.inferring import Interpreted, Interpreter
from alstab.data.columns.numbers import is_number
from alstab.data.columns.plan import Habits, Plan
from alstab.data.columns.ties import read_groups, require_times
from alstab.data.columns.values import plain_spelling
from alstab.data.dataset import UNLABELLED, Dataset
from alstab.data.options import Loading, Reading, Source, as_texts, checked_name
from alstab.data.readers.layout import made_up_name
from alstab.data.sources import Origin, open_source
from alstab.data.summary import describe
from alstab.data.table import Column, Table, mask
from alstab.errors import AlstabError, listing, unknown_name
from alstab.text import counted

# Two classes, each with a third to hold out.
MIN_ROWS = 6

_TIES: tuple[Literal["group"], Literal["time"]] = ("group", "time")
_TARGET_NAMES = ("target", "class", "label")


@dataclass(frozen=True)
class Loaded:
    """A dataset, what to tell the user about it, and its rows as the source has them."""

    dataset: Dataset
    notes: list[str]
    readings: list[str]  # how the source was read
    table: Table  # one row for each of the dataset's, with every column, dropped ones too
    plan: Plan  # for reading a later table in the same way

    @property
    def summary(self) -> list[str]:
        """The readings, and what came of them. A table read for a model has no name."""
        described = describe(self.dataset) if self.dataset.name else []
        return [*self.readings[:1], *described, *self.readings[1:]]

    def take(self, rows: NDArray[np.intp]) -> "Loaded":
        return replace(self, dataset=self.dataset.take(rows), table=self.table.take(rows))


def load(source: Source, options: Loading) -> Loaded:
    """Read a file, a built-in dataset, `openml:ID` or a DataFrame."""
    table, origin = open_source(source, options)
    try:
        return load_table(table, origin, options)
    except AlstabError as error:
        # A doubtful header is the likeliest cause of whatever went wrong after it.
        doubts = [note for note in table.notes if "header" in note]
        raise AlstabError(" ".join([str(error), *doubts])) from None


def load_table(table: Table, origin: Origin, options: Loading) -> Loaded:
    """The second half of `load`, for a caller that must see the columns before it can choose."""
    name, target, positive = options.name, options.target, options.positive
    keep_unlabelled = options.keep_unlabelled
    notes = list(table.notes)
    dropped = {table.column(column).name for column in as_texts(options.drop)}
    as_nominal = {table.column(column).name for column in as_texts(options.nominal)}
    ties = {
        role: table.column(*as_texts(given)[:1]).name
        for role in _TIES
        if (given := getattr(options, role)) is not None
    }
    for role, tied in ties.items():
        if target is not None and tied == table.column(*as_texts(target)[:1]).name:
            raise AlstabError(f"{tied!r} is the target, so it cannot be the --{role} too.")
    goal = _target_column(table, target, dropped := dropped | set(ties.values()))
    summary = [f"Read {table.source} as {table.form}"]
    if target is None and table.target is None:
        summary.append(f"Took {goal.name!r} as the target; --target chooses another")
    if ignored := sorted(table.ignored - {goal.name}):
        summary.append(f"Left out, as the source asks: {listing(ignored)}")

    if cut := _cut(as_texts(positive), goal):
        goal, positive = cut.applied(Interpreter(table, options), goal), cut.classes[1]
    ambiguity.check_na(table, goal, options, is_target=True)
    if not keep_unlabelled:
        table, goal = _labelled_rows(table, goal, options, notes)
    interpreter = Interpreter(table, options)
    labels = interpreter.nominal(goal)
    if (
        cut
        and len(np.unique(labels.cells[~np.isnan(labels.cells)])) == 1
        and (labels.cells >= 0).all()
    ):
        raise _one_sided(interpreter, goal.name, cut)
    _check_labels(table, labels, keep_unlabelled)
    if goal.values is None and goal.name not in as_nominal:
        ambiguity.check_spellings(table, goal, labels)
    columns = _attributes(interpreter, dropped | table.ignored | {goal.name}, as_nominal)
    classes = labels.attribute.values or ()
    if not as_texts(positive) and goal.name == table.target:
        positive = origin.positive
    dataset = Dataset(
        name=origin.name if name is None else checked_name("--name", name),
        attributes=tuple(column.attribute for column in columns),
        cells=np.column_stack([column.cells for column in columns]),
        target=goal.name,
        classes=classes,
        labels=np.nan_to_num(labels.cells, nan=UNLABELLED).astype(np.int32),
        positive=_positive_classes(as_texts(positive), labels, keep_unlabelled),
        source=origin.description,
        dates=tuple(column.attribute.name for column in columns if column.kind == "date"),
        ordered=tuple(name for (name, _), *_ in columns if table.column(name).is_ordered),
    )
    if "group" in ties:
        groups = read_groups(interpreter, table.column(ties["group"]))
        dataset = replace(dataset, group_column=ties["group"], groups=groups)
    times = [read_times(interpreter, table.column(ties["time"]))] if "time" in ties else []
    for read in times:
        dataset = replace(dataset, time_column=ties["time"], times=read.cells)

    notes += interpreter.notes
    if as_texts(positive) and not dataset.positive:
        notes.append(f"No row has the positive class {listing(map(repr, as_texts(positive)))} yet.")
    table = replace(table, decimal=interpreter.table_mark())
    if "," in interpreter.shown_marks:
        summary[0] += ", with decimal commas"
    if spellings := sorted(interpreter.unknown_spellings):
        summary.append(f"Read as unknown: {listing(spellings)} (--known keeps one as a value)")
    habits = Habits(
        columns={column.attribute.name: interpreter.habit(column) for column in (*columns, *times)},
        order=table.names,
        target=goal.name,
        has_header=options.header_row != 0,
        separator=table.separator,
        unknown=list(as_texts(options.unknown)),
        known=list(as_texts(options.known)),
    )
    habits |= cast(Habits, ties | ({"cut": cut.classes[1]} if cut else {}))
    return Loaded(
        dataset, notes, summary, table, Plan(dataset.attributes, labels.attribute, habits)
    )


def _target_column(table: Table, target: str | None, dropped: set[str]) -> Column:
    if target is not None or table.target is not None:
        column = table.column(as_texts(table.target if target is None else target)[0])
        if column.name in dropped:
            raise AlstabError(f"{column.name!r} is the target, so --drop cannot leave it out.")
        return column
    left = [column for column in table.columns if column.name not in dropped and column.is_named]
    if not left:
        raise AlstabError(f"--drop leaves no column of {table.source}.")
    by_name = {column.name.casefold(): column for column in left}
    named = next((by_name[name] for name in _TARGET_NAMES if name in by_name), None)
    return named or _nameless_classes(left) or left[-1]


def _nameless_classes(columns: list[Column]) -> Column | None:
    """A first column of words that the header leaves out, if the last is plainly no class."""
    is_nameless = columns[0].name == made_up_name(0) and columns[-1].name[:6] != "column"
    last = columns[-1].texts.drop_null()[:100].to_pylist()
    is_measure = all(map(is_number, last)) and any("." in text for text in last)
    return columns[0] if is_nameless and is_measure else None


def _labelled_rows(
    table: Table, goal: Column, reading: Reading, notes: list[str]
) -> tuple[Table, Column]:
    is_empty = np.isnan(Interpreter(table, reading).nominal(goal).cells)
    if not is_empty.any():
        return table, goal
    rows = table.row_numbers[is_empty]
    notes.append(
        f"Left out {counted(len(rows), 'row')} whose {goal.name!r} is empty or unknown: "
        f"{'row' if len(rows) == 1 else 'rows'} {listing(rows)}."
    )
    kept = np.flatnonzero(~is_empty)
    return table.take(kept), replace(goal, texts=goal.texts.take(kept))


def _cut(positive: tuple[str, ...], goal: Column) -> Cut | None:
    """A class that is spelled like a cut wins."""
    spelled = {*goal.texts.unique().to_pylist(), *(goal.values or ())} if positive else set()
    cuts = [cut for text in positive if text not in spelled and (cut := cut_in(text))]
    if cuts and len(positive) > 1:
        raise AlstabError(
            f"--positive {cuts[0].classes[1]!r} makes two classes. Give no other --positive."
        )
    return cuts[0] if cuts else None


def _one_sided(interpreter: Interpreter, target: str, cut: Cut) -> AlstabError:
    numbers, _ = interpreter.scores(interpreter.table.column(target), bounds=True)
    return AlstabError(
        f"--positive {cut.classes[1]!r} leaves one class, since {target!r} runs from "
        f"{np.nanmin(numbers):g} to {np.nanmax(numbers):g}. Choose a cut between those."
    )


def read_times(interpreter: Interpreter, column: Column) -> Interpreted:
    interpreter.may_drop = False
    read = interpreter.attribute(
        replace(column, kind="undeclared") if column.kind == "nominal" else column, is_time=True
    )
    if read.kind == "nominal" and column.texts.null_count < len(column.texts):
        known = np.flatnonzero(mask(column.texts.is_valid()))
        raise AlstabError(
            f"--time needs dates or numbers, but {column.name!r} has "
            f"{interpreter.table.cite(column, known[:1])}. Write its values like 2024-03-01, or as "
            "numbers that rise with time."
        )
    require_times(interpreter.table, column, read.cells)
    return read


def _check_labels(table: Table, labels: Interpreted, may_lack_classes: bool) -> None:
    target, classes = labels.attribute.name, labels.attribute.values or ()
    codes = labels.cells[~np.isnan(labels.cells)]
    if len(classes) > limits.MAX_CLASSES:
        cure = "If it is a measurement, cut it in two with --positive '>X'. Or check --target"
        raise limits.beyond(f"The target {target!r}", limits.MAX_CLASSES, "classes", cure)
    if may_lack_classes:
        return
    if not len(codes):
        raise AlstabError(f"The target {target!r} is empty in every row. Check --target.")
    if len(codes) < MIN_ROWS:
        raise AlstabError(
            f"{table.source} has too few rows: {len(codes)} with a label, where growing and "
            f"testing a tree takes at least {MIN_ROWS}."
        )
    if (codes == codes[0]).all():
        raise AlstabError(
            f"The target {target!r} has only one class, {classes[int(codes[0])]!r}, and a tree "
            "needs two. Add rows of another class, or check --target."
        )


def _attributes(
    interpreter: Interpreter, left_out: set[str], as_nominal: set[str]
) -> list[Interpreted]:
    table, columns = interpreter.table, []
    for column in table.columns:
        if column.name in left_out:
            continue
        if not column.is_named:
            interpreter.notes.append(
                f"Left out {column.name!r}: an index, or a column without a name."
            )
            continue
        read = (interpreter.nominal if column.name in as_nominal else interpreter.attribute)(column)
        if read.kind == "nominal":
            ambiguity.check_na(table, column, interpreter.reading, is_target=False)
        elif column.kind == "undeclared" and not interpreter.reading.decimal:
            ambiguity.check_versions(table, column)
        if not table.has_schema and np.isnan(read.cells).all():
            interpreter.notes.append(f"Left out column {column.name!r}, which has no values.")
        else:
            columns.append(read)
    if not columns:
        raise AlstabError(
            f"{table.source} has no column to learn from besides the target. Check --drop, and "
            "--separator if the columns ran together."
        )
    return columns


def _positive_classes(
    wanted: tuple[str, ...], labels: Interpreted, may_lack_classes: bool
) -> tuple[str, ...]:
    """Until two classes have occurred, one that has not is no mistake. It is not recorded."""
    classes = labels.attribute.values or ()
    present = {classes[int(code)] for code in np.unique(labels.cells[~np.isnan(labels.cells)])}
    chosen = {name if name in classes else plain_spelling(name.strip()) for name in wanted}
    if may_lack_classes and len(present) < 2:
        return tuple(name for name in classes if name in chosen)
    if strangers := sorted(chosen - set(classes)):
        raise unknown_name("class", strangers[0], classes)
    if chosen and not (present & chosen and present - chosen):
        raise AlstabError(
            f"--positive covers {'every' if present & chosen else 'no'} row, which leaves one "
            f"class. Name some, but not all, of {listing(sorted(present))}."
        )
    return tuple(name for name in classes if name in chosen)
