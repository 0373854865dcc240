"""The section that tells a colleague how to repeat a study."""

import shlex
from collections.abc import Iterator
from typing import Any

from alstab.checks import as_list
from alstab.errors import listing
from alstab.flags import flag_of, parameters_of
from alstab.kinds import KINDS
from alstab.report.layout import Table, number, plain_cell, plain_table, text
from alstab.report.page.parts import Block, table_block
from alstab.report.page.source import StudyContext
from alstab.warehouse.queries.arguments import sql_in
from alstab.warehouse.rows import Record, select
from alstab.warehouse.sql import literal
from alstab.warehouse.storing.methods import Recorded, recorded
from alstab.warehouse.storing.studies import Study

_LINE_LENGTH = 84


def add_settings(context: StudyContext) -> None:
    """Add the study's settings, its datasets, and the command that repeats it."""
    connection, study, name = context.connection, context.study, literal(context.study.name)
    own = f"dataset in (select dataset from series where study = {name})"
    conditions = "\n    and ".join([own, *sql_in("dataset", context.datasets)])
    registered = select(connection, f"from studies\nwhere study = {name}")
    datasets = select(
        connection,
        "select\n    dataset, row_count as rows, attribute_count as attributes,\n"
        "    class_count as classes, target, positive, source\nfrom datasets\n"
        f"where {conditions}\norder by dataset",
    )
    blocks = [
        table_block(registered, lambda records: [_settings_table(records[0], study)], "As a table"),
        table_block(datasets, _dataset_tables, "Datasets"),
    ]
    introduction = ""
    if KINDS[study.kind].experiment:
        names = [row["dataset"] for row in datasets.records]
        methods = recorded(connection, study)
        blocks.insert(0, Block(command=_run_command(study, names, methods)))
        introduction = "This command repeats the study"
        introduction += ", in a warehouse that holds the same datasets." if names else "."
        if any(one.is_own for one in methods):
            introduction += " Run it in the folder that has your code."
        if objects := [one.name for one in methods if one.call is None]:
            introduction += f" It leaves out {listing(objects)}, which only Python can give."
    context.chapter.add("Settings", introduction, *blocks)


def _run_command(study: Study, datasets: list[str], methods: list[Recorded]) -> str:
    """`alstab run` with every setting spelled out, since defaults can change."""
    lines = [f"alstab run {study.kind}"]
    for flag in _run_flags(study, datasets, methods):
        if len(lines[-1]) + len(flag) >= _LINE_LENGTH:
            lines.append(" ")
        lines[-1] += f" {flag}"
    return " \\\n".join(lines)


def _run_flags(study: Study, datasets: list[str], methods: list[Recorded]) -> Iterator[str]:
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


def _plain_text(value: Any) -> str:
    return ", ".join(
        plain_cell(item).text for item in (value if isinstance(value, list) else [value])
    )


def _settings_table(record: Record, study: Study) -> Table:
    facts = {**record, **study.settings, "created_at": f"{record['created_at']:%Y-%m-%d %H:%M} UTC"}
    del facts["settings"]
    shown = ((name, _plain_text(value)) for name, value in facts.items() if value not in (None, []))
    return plain_table(["setting", "value"], shown)


def _dataset_tables(records: list[Record]) -> list[Table]:
    columns = [
        text("dataset"),
        *map(number, ("rows", "attributes", "classes")),
        text("target"),
        text("positive", lambda row: _plain_text(row["positive"])),
        text("source"),
    ]
    return [Table.of(columns, records)]
