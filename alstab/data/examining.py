"""The one examination of a user's table, for `add`, `fit`, `stability` and `suggest` alike.

Each doubt ends in one of three ways. Where there is one sensible reading, it is taken, and the
summary says so. Where two readings would give different results, it stops and names the flag for
each. Where the result is right as it stands, there is at most a note.
"""

import re
from dataclasses import replace

import numpy as np

from alstab.arrays import Array
from alstab.data.columns.ambiguity import check_sentinel
from alstab.data.columns.inferring import Interpreter
from alstab.data.columns.numbers import is_number
from alstab.data.columns.values import usual_positive
from alstab.data.copies import copied_rows
from alstab.data.dataset import Attribute, Dataset
from alstab.data.dependence import require_independent
from alstab.data.loading import Loaded
from alstab.data.notes import dataset_notes
from alstab.data.options import Loading, as_texts
from alstab.data.table import words_in
from alstab.errors import AlstabError, listing
from alstab.text import counted

_ID_NAME = re.compile(r"(.* )?(id|key|no|nr|number|serial|ssn|phone)|id .*|index|row")
_PERSONAL_NAME = re.compile(r"(.* )?((first|last|sur|full|user)?name|e ?mail|address)")
_DATES_FROM = 1900_00_00  # as 20240301, or in seconds
_FEWEST_ROWS, _FEWEST_VALUES, _MANY_CLASSES = 10, 20, 20


def examine(loaded: Loaded, options: Loading, by: str | None = None) -> Loaded:
    """The table as it is to be learnt from. Its dataset carries all that was settled or noted.

    `by` is the column of `stability --by`, whose batches are expected to differ.
    """
    table = loaded.table
    kept, nominal = (
        {table.column(name).name for name in as_texts(given)}
        for given in (options.keep, options.nominal)
    )
    if loaded.dataset.target not in nominal:
        _require_classes(loaded.dataset)
    if "cut" in loaded.plan.habits:
        target = table.column(loaded.dataset.target)
        cells, _ = Interpreter(table, options).scores(
            replace(target, kind="undeclared"), bounds=True
        )
        check_sentinel(target.name, cells, options)

    known_before = len(loaded.readings)
    loaded = _without_identifiers(loaded, kept | {by or ""})
    for (name, values), cells in zip(
        loaded.dataset.attributes, loaded.dataset.cells.T, strict=True
    ):
        if values is None and name not in loaded.dataset.dates:
            check_sentinel(name, cells, options)
    if options.independent:
        loaded = _taken_as_independent(loaded)
    loaded = _with_positive(without_copies(loaded))
    dataset = loaded.dataset
    if dataset.splitter.units is None and not dataset.is_independent:
        require_independent(dataset, Interpreter(loaded.table, options), by)

    notes = [*loaded.notes, *dataset_notes(dataset, loaded.table)]
    settled = (f"{line}." for line in loaded.readings[known_before:])
    return replace(loaded, dataset=replace(dataset, notes=(*settled, *notes)), notes=notes)


def without_copies(loaded: Loaded) -> Loaded:
    if loaded.dataset.is_independent or not (is_copy := copied_rows(loaded.dataset)).any():
        return loaded
    line = (
        f"Left out {counted(int(is_copy.sum()), 'copy', 'copies')} of other rows, so that each "
        "counts once (--independent keeps them)"
    )
    return replace(loaded.take(np.flatnonzero(~is_copy)), readings=[*loaded.readings, line])


def _with_positive(loaded: Loaded) -> Loaded:
    """A dataset that names no positive class has the rarer for it, so any other is recorded."""
    sizes = loaded.dataset.class_sizes()
    if loaded.dataset.positive or len(sizes) != 2:
        return loaded
    positive, _ = usual_positive(sizes)
    if positive == min(reversed(sizes), key=sizes.__getitem__):
        return loaded
    plan = replace(loaded.plan, habits=loaded.plan.habits | {"is_positive_assumed": True})
    return replace(loaded, dataset=replace(loaded.dataset, positive=(positive,)), plan=plan)


def _taken_as_independent(loaded: Loaded) -> Loaded:
    if loaded.dataset.splitter.units is not None:
        line = "Took no row for a copy, as --independent asks"
    else:
        line = "Took the rows for independent, as --independent asks"
    return replace(
        loaded,
        dataset=replace(loaded.dataset, is_independent=True),
        plan=replace(loaded.plan, habits=loaded.plan.habits | {"independent": True}),
        readings=[*loaded.readings, line],
    )


def _require_classes(dataset: Dataset) -> None:
    """Numbers that are many, and seldom repeated, are no codes of classes."""
    sizes = dataset.class_sizes()
    if dataset.positive or len(sizes) <= _MANY_CLASSES or not all(map(is_number, sizes)):
        return
    has_fractions = any(re.search("[.,]", label) for label in sizes)
    alone = sum(size == 1 for size in sizes.values())
    if alone > len(sizes) * (0.1 if has_fractions or len(sizes) > 100 else 0.5):
        raise AlstabError(
            f"The target {dataset.target!r} is a measurement, with {len(sizes):,} different "
            "numbers, and a tree needs classes. Cut it in two with --positive '>X'. If the numbers "
            f"are codes of classes, pass --nominal {dataset.target!r}."
        )


def _without_identifiers(loaded: Loaded, kept: set[str]) -> Loaded:
    dataset = loaded.dataset
    is_left_out = np.array(
        [
            one.name not in (*kept, *dataset.dates) and _is_identifier(one, cells)
            for one, cells in zip(dataset.attributes, dataset.cells.T, strict=True)
        ]
    )
    names = [dataset.attributes[place].name for place in np.flatnonzero(is_left_out)]
    if not names:
        return loaded
    if is_left_out.all():
        name, values = dataset.attributes[0]
        if not names[1:] and values is None and not _ID_NAME.fullmatch(words_in(name)):
            return loaded  # steps of a dose, say, since nobody would learn from a row number alone
        raise AlstabError(
            f"{loaded.table.source} has no column to learn from but {listing(map(repr, names))}, "
            f"which only tells its rows apart. If it is no identifier, pass --keep {names[0]!r}."
        )
    attributes = tuple(dataset.attributes[place] for place in np.flatnonzero(~is_left_out))
    habits = loaded.plan.habits.copy()
    habits["columns"] = {key: one for key, one in habits["columns"].items() if key not in names}
    what = "identifiers" if names[1:] else "an identifier"
    return replace(
        loaded,
        dataset=replace(dataset, attributes=attributes, cells=dataset.cells[:, ~is_left_out]),
        plan=replace(loaded.plan, attributes=attributes, habits=habits),
        readings=[*loaded.readings, f"Left out as {what}: {listing(names)} (--keep uses one)"],
    )


def _is_identifier(attribute: Attribute, cells: Array) -> bool:
    """Whether its values name rows, or a few rows each, and so will not come again."""
    known = cells[~np.isnan(cells)]
    distinct, words = np.unique(known), words_in(attribute.name)
    if (
        len(known) < _FEWEST_ROWS
        or not (np.isfinite(distinct) & (distinct == distinct.round())).all()
    ):
        return False
    share, are_many = len(distinct) / len(known), len(distinct) >= _FEWEST_VALUES
    if attribute.values is not None:
        is_named = _ID_NAME.fullmatch(words) or _PERSONAL_NAME.fullmatch(words)
        return share >= (0.9 if not are_many else 0.1 if is_named else 0.5)
    if _ID_NAME.fullmatch(words):
        return share >= (0.1 if are_many and words.split()[-1] == "id" else 0.9)
    is_count = share == 1 and (np.diff(distinct) == 1).mean() > 0.9
    is_in_order = (np.diff(known) == 1).mean() > 0.9
    return bool(is_count and (distinct[0] in (0, 1) or (is_in_order and distinct[0] < _DATES_FROM)))
