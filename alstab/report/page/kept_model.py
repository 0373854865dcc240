"""The chapter on a model: its rules and what changed, for a reader who did not make it."""

from functools import partial

from alstab.report import model_words
from alstab.report.figures.trees import deepest_fit, tree_figure
from alstab.report.layout import Cell, Record, Table, cell, percent
from alstab.report.page.parts import Block, Chapter, Drawing, Finding, tabled
from alstab.report.shares import share
from alstab.report.tables import model_tables
from alstab.text import counted
from alstab.warehouse.queries import models
from alstab.warehouse.rows import Connection, select
from alstab.warehouse.sql import literal
from alstab.warehouse.storing.versions import find_model

_MOST_NODES = 60
_LEADING_RULES = 3


def model_chapter(connection: Connection, name: str, alpha: float) -> Chapter:
    model = find_model(connection, name)
    figures, rules = models.figures(connection, model), models.rules(connection, model)
    scope = (
        f"version {model['version']}, {counted(figures['rules'], 'rule')} for {figures['target']}"
    )
    chapter = Chapter(f"Model: {model['model']}", scope)
    leading = [rule for rule in rules.records if rule["class"] == rules.records[0]["class"]]
    leading.sort(key=lambda rule: -rule["row_count"] * (rule["accuracy"] or 0))
    lines = [_in_words(rule, figures["target"]) for rule in leading[:_LEADING_RULES]]
    if len(model["classes"]) == 2 and figures["positive"] and len(leading) < len(rules.records):
        rarer = share(figures["majority_error"])
        lines.append(f"For comparison, the rarer class makes up {rarer} of all rows.")
    chapter.findings.append(Finding("Main rules", "\n".join(lines)))
    chapter.add("Rules", "", tabled(rules, partial(model_tables.rule_tables, model=figures)))
    if model["version"] > 1:
        changes = models.changes(connection, model)
        text = f"Version {model['version']} learnt from {figures['source']}. "
        chapter.findings.append(
            Finding("What changed", text + model_words.on_changes(changes.records))
        )
        chapter.add(
            "What changed", "", tabled(changes, partial(model_tables.change_tables, model=figures))
        )
    chapter.findings.append(Finding("How good it is", "\n".join(model_words.on_figures(figures))))
    _add_last_check(connection, chapter, model, alpha)
    nodes = models.nodes(connection, model).records
    draw = partial(
        tree_figure, figures, nodes, models.EPSILON, deepest_fit(nodes, _MOST_NODES) or 1
    )
    if sum(node["depth"] == 1 for node in nodes) <= _MOST_NODES:
        chapter.add("The tree", "", Block(drawings=[Drawing(f"The tree of {name}", draw)]))
    history = select(
        connection,
        f"from models\nwhere model = {literal(model['model'])} and version <= {model['version']}"
        "\norder by version",
    )
    chapter.add("Versions", "", tabled(history, _version_tables))
    return chapter


def _in_words(rule: Record, target: str) -> str:
    then = f"{target} is {rule['class']}"
    opening = f"Always: {then}." if rule["text"] == "always" else f"If {rule['when']}, then {then}."
    if rule["accuracy"] is None:
        return f"{opening} This could not be tested."
    return f"{opening} Right {percent(rule['accuracy']).text} of the time (rule {rule['rule']})."


def _add_last_check(connection: Connection, chapter: Chapter, model: Record, alpha: float) -> None:
    """The latest evaluation of this version, or else of the one that it replaced."""
    for version in (model["version"], max(model["version"] - 1, 1)):
        checked = find_model(connection, f"{model['model']}@{version}")
        if evaluations := models.evaluations(connection, checked):
            then, now = models.figures(connection, checked), evaluations[-1]
            rows = models.evaluated_rules(connection, checked, now["digest"], alpha)
            text = "\n".join(model_words.on_evaluation(then, now, rows.records))
            basis = f"version {version}, on {now['source']}"
            chapter.findings.append(Finding("Do the rules still hold?", text, basis))
            layout = partial(model_tables.evaluation_tables, then=then, now=now)
            chapter.add("The last check", "", tabled(rows, layout))
            return


def _version_tables(versions: list[Record]) -> list[Table]:
    body = [
        [
            cell(row["version"]),
            Cell(f"{row['created_at']:%Y-%m-%d}"),
            *(cell(row[name]) for name in ("source", "learner", "row_count", "rules")),
            *(percent(row[name], 1) for name in ("recall", "precision", "error")),
        ]
        for row in versions
    ]
    header = [
        "Version",
        "Made",
        "New table",
        "Learner",
        "Rows",
        "Rules",
        "Recall",
        "Precision",
        "Error",
    ]
    return [Table(header, body)]
