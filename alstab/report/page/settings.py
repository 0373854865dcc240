"""What a colleague needs to repeat a study."""

import shlex
from collections.abc import Iterator
from typing import Any

from alstab.checks import as_list
from alstab.errors import listing
from alstab.flags import flag_of, parameters_of
from alstab.kinds import KINDS
from alstab.report.layout import Cell, Record, Table, cell
from alstab.report.page.parts import Block, tabled
from alstab.report.page.source import Source
from alstab.warehouse.queries.arguments import among
from alstab.warehouse.rows import select
from alstab.warehouse.sql import literal
from alstab.warehouse.storing.methods import Recorded, recorded
from alstab.warehouse.storing.studies import Study

_LINE_LENGTH = 84


def add_settings(source: Source) -> None:
    connection, study, name = source.connection, source.study, literal(source.study.name)
    own = f"dataset in (select dataset from series where study = {name})"
    conditions = "\n    and ".join([own, *among("dataset", source.datasets)])
    registered = select(connection, f"from studies\nwhere study = {name}")
    datasets = select(
        connection,
        "select\n    dataset, row_count as rows, attribute_count as attributes,\n"
        "    class_count as classes, target, positive, source\nfrom datasets\n"
        f"where {conditions}\norder by dataset",
    )
    blocks = [
        tabled(registered, lambda records: [_settings_table(records[0], study)], "As a table"),
        tabled(datasets, _dataset_tables, "Datasets"),
    ]
    introduction = ""
    if KINDS[study.kind].experiment:
        names = [row["dataset"] for row in datasets.records]
        blocks.insert(
            0, Block(command=run_command(study, names, methods := recorded(connection, study)))
        )
        introduction = "This command repeats the study"
        introduction += ", in a warehouse that holds the same datasets." if names else "."
        if any(one.is_own for one in methods):
            introduction += " Run it in the folder that has your code."
        if objects := [one.name for one in methods if one.call is None]:
            introduction += f" It leaves out {listing(objects)}, which only Python can give."
    source.chapter.add("Settings", introduction, *blocks)


def run_command(study: Study, datasets: list[str], methods: list[Recorded]) -> str:
    """`alstab run` with every setting spelled out, since defaults can change."""
    lines = [f"alstab run {study.kind}"]
    for flag in _flags(study, datasets, methods):
        if len(lines[-1]) + len(flag) >= _LINE_LENGTH:
            lines.append(" ")
        lines[-1] += f" {flag}"
    return " \\\n".join(lines)


def _flags(study: Study, datasets: list[str], methods: list[Recorded]) -> Iterator[str]:
    kind = KINDS[study.kind]
    values: list[tuple[str, Any]] = [("--study", study.name), ("--seed", study.seed)]
    # The groups of --by are the runs, and the only method.
    if study.settings.get("by") is None:
        values += [(f"--{kind.run_word}s", study.runs)] if kind.run_word != "fold" else []
        values += [
            (f"--{one.kind}", one.typed)
            for one in methods
            if one.call and datasets and not one.is_learner
        ]
    values += [("--splits", study.splits)] if study.splits > 1 else []
    values += [
        (f"--{one.kind}", one.typed)
        for one in methods
        if one.call and one.is_learner and kind.stores_trees
    ]
    values += [("--dataset", dataset) for dataset in datasets]
    for setting in parameters_of(kind.settings_type):
        if shown := flag_of(setting.annotation):
            values += [(shown.names[0], one) for one in as_list(study.settings.get(setting.name))]
    for flag, value in values:
        if isinstance(value, bool):
            on, _, off = flag.partition("/")
            yield from filter(None, [on if value else off])
        else:
            yield f"{flag} {shlex.quote(str(value))}"


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(cell(item).text for item in value)
    return cell(value).text


def _settings_table(record: Record, study: Study) -> Table:
    facts = {**record, **study.settings, "created_at": f"{record['created_at']:%Y-%m-%d %H:%M} UTC"}
    del facts["settings"]
    return Table(
        ["setting", "value"],
        [
            [Cell(name), Cell(_text(value))]
            for name, value in facts.items()
            if value not in (None, [])
        ],
    )


def _dataset_tables(records: list[Record]) -> list[Table]:
    body = [
        [Cell(_text(value), isinstance(value, int)) for value in row.values()] for row in records
    ]
    return [Table(list(records[0]), body)]
