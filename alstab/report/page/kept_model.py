"""The chapter on a model: its rules and what changed, for a reader who did not make it."""

from functools import partial

from alstab.models import findings
from alstab.models import queries as models
from alstab.models.catalogue import StoredVersion, find_version
from alstab.models.findings import subject, title
from alstab.report.figures.models import gain_figure, history_figure
from alstab.report.figures.trees import deepest_fit, tree_figure
from alstab.report.layout import Cell, Record, Table, cell, percent
from alstab.report.page.parts import Block, Chapter, Drawing, Finding, tabled
from alstab.report.tables import model_tables
from alstab.shares import share
from alstab.text import counted
from alstab.warehouse.queries.options import DEFAULT_ALPHA
from alstab.warehouse.rows import Connection, select
from alstab.warehouse.sql import literal

_MOST_NODES = 60
_LEADING_RULES = 3


def model_chapter(connection: Connection, name: str, alpha: float) -> Chapter:
    model = find_version(connection, name)
    figures, rules = models.figures(connection, model), models.rules(connection, model)
    scope = f"version {model.version}, {counted(figures['rules'], 'rule')} for {figures['target']}"
    chapter = Chapter(f"Model: {model.model}", scope, notes=models.notes(connection, model))
    cutoffs = models.cutoffs_of(connection, model)
    _add_checks(connection, chapter, model, alpha)
    checks, chapter.sections = chapter.sections, []  # their findings lead, but their tables do not
    quality = Finding("How good it is", "\n".join(findings.on_figures(figures, cutoffs.records)))
    if models.is_risk_model(figures):
        chapter.findings.append(quality)
    else:
        chapter.findings += [Finding("Main rules", _main_rules(figures, rules.records)), quality]
    chapter.add("Rules", "", tabled(rules, partial(model_tables.rule_tables, model=figures)))
    if model.version > 1:
        changes = models.changes(connection, model, model.version - 1)
        text = f"Version {model.version} learnt from {figures['source']}. "
        chapter.findings.append(
            Finding("What changed", text + findings.on_changes(changes.records))
        )
        chapter.add(
            "What changed", "", tabled(changes, partial(model_tables.change_tables, model=figures))
        )
    if models.is_risk_model(figures) and cutoffs.records:
        block = tabled(cutoffs, model_tables.cutoff_tables)
        block.drawings.append(Drawing("The gain", partial(gain_figure, cutoffs.records, figures)))
        chapter.add("Where to cut", "", block)
    chapter.sections += checks
    nodes = models.nodes(connection, model).records
    draw = partial(
        tree_figure, figures, nodes, models.EPSILON, deepest_fit(nodes, _MOST_NODES) or 1
    )
    if sum(node["depth"] == 1 for node in nodes) <= _MOST_NODES:
        chapter.add("The tree", "", Block(drawings=[Drawing(f"The tree of {name}", draw)]))
    history = select(
        connection,
        f"from models\nwhere model = {literal(model.model)} and version <= {model.version}"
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


def _main_rules(model: Record, rules: list[Record]) -> str:
    leading = [rule for rule in rules if rule["class"] == rules[0]["class"]]
    leading.sort(key=lambda rule: -rule["row_count"] * (rule["accuracy"] or 0))
    lines = [_in_words(rule, model["target"]) for rule in leading[:_LEADING_RULES]]
    if model["positive_share"] and len(leading) < len(rules):
        lines.append(
            f"For comparison, {subject(model)} make up {share(model['positive_share'])} of all."
        )
    return "\n".join(lines)


def _add_checks(
    connection: Connection, chapter: Chapter, model: StoredVersion, alpha: float
) -> None:
    history = models.history(connection, model.title)
    if not (fair := list(filter(findings.is_fair, history.attrs["evaluations"]))):
        return
    now = fair[-1]
    checked = find_version(connection, title(now))
    then = models.figures(connection, checked)
    rows = models.evaluated_rules(
        connection, checked, now["digest"], None if alpha == DEFAULT_ALPHA else alpha
    )
    action = findings.on_action(now)
    if now["version"] < model.version:
        action = f"This version has not been checked yet. For version {now['version']}:"
    text = "\n".join([action, *findings.on_evaluation(then, now, rows.records)])
    basis = f"version {now['version']}, on {now['source']}"
    chapter.findings.append(Finding("Do the rules still hold?", text, basis))
    block = tabled(history, partial(model_tables.history_tables, **history.attrs))
    draw = partial(history_figure, history.records, **history.attrs)
    block.drawings.append(Drawing("The checks", draw))
    chapter.add("Its history", "", block)
    layout = partial(model_tables.evaluation_tables, then=then, evaluations=[now])
    chapter.add("The last check", "", tabled(rows, layout))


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
