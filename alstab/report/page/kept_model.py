"""The chapter on a model: its rules and what changed, for a reader who did not make it."""

from dataclasses import replace
from functools import partial

from alstab.models import findings
from alstab.models import queries as models
from alstab.models.catalogue import StoredVersion, find_version
from alstab.models.findings import subject, title
from alstab.models.queries import CutoffRows
from alstab.report.figures.models import gain_figure, history_figure
from alstab.report.figures.trees import deepest_fit, tree_figure
from alstab.report.page.parts import (
    MOST_DRAWN_NODES,
    Block,
    Chapter,
    Finding,
    Illustration,
    table_block,
)
from alstab.report.tables import model_tables
from alstab.shares import percent_text, share
from alstab.text import counted
from alstab.warehouse.queries.options import DEFAULT_ALPHA
from alstab.warehouse.rows import Connection, Record, select
from alstab.warehouse.sql import literal

_LEADING_RULES = 3


def model_chapter(connection: Connection, name: str, alpha: float) -> Chapter:
    """The chapter on the model of that name, or on one version of it."""
    model = find_version(connection, name)
    fitted, rules = models.figures(connection, model), models.rules(connection, model)
    scope = f"version {model.version}, {counted(fitted['rules'], 'rule')} for {fitted['target']}"
    chapter = Chapter(f"Model: {model.model}", scope, notes=models.notes(connection, model))
    cutoffs = models.cutoffs_of(connection, model)
    # The findings of the evaluations come first, but their tables come after the rules.
    _add_evaluations(connection, chapter, model, alpha)
    evaluation_sections, chapter.sections = chapter.sections, []
    if not models.is_risk_model(fitted):
        chapter.findings.append(Finding("Main rules", _main_rules_text(fitted, rules.records)))
    quality = "\n".join(findings.on_figures(fitted, cutoffs.records))
    chapter.findings.append(Finding("How good it is", quality))
    chapter.add("Rules", "", table_block(rules, partial(model_tables.rule_tables, model=fitted)))
    if model.version > 1:
        changes = models.changes(connection, model, model.version - 1)
        text = f"Version {model.version} learnt from {fitted['source']}. "
        text += findings.on_changes(changes.records)
        chapter.findings.append(Finding("What changed", text))
        layout = partial(model_tables.change_tables, model=fitted)
        chapter.add("What changed", "", table_block(changes, layout))
    if models.is_risk_model(fitted) and cutoffs.records:
        gain = partial(gain_figure, CutoffRows(cutoffs.columns, cutoffs.records, model=fitted))
        block = table_block(cutoffs, model_tables.cutoff_tables)
        chapter.add("Where to cut", "", replace(block, figures=[Illustration("The gain", gain)]))
    chapter.sections += evaluation_sections
    nodes = models.nodes(connection, model).records
    if sum(node["depth"] == 1 for node in nodes) <= MOST_DRAWN_NODES:
        depth = deepest_fit(nodes, MOST_DRAWN_NODES) or 1
        draw = partial(tree_figure, fitted, nodes, models.EPSILON, depth)
        chapter.add("The tree", "", Block(figures=[Illustration(f"The tree of {name}", draw)]))
    versions = select(
        connection,
        f"from models\nwhere model = {literal(model.model)} and version <= {model.version}"
        "\norder by version",
    )
    chapter.add("Versions", "", table_block(versions, model_tables.version_tables))
    return chapter


def _rule_sentence(rule: Record, target: str) -> str:
    then = f"{target} is {rule['class']}"
    opening = f"Always: {then}." if rule["text"] == "always" else f"If {rule['when']}, then {then}."
    if rule["accuracy"] is None:
        return f"{opening} This could not be tested."
    return f"{opening} Right {percent_text(rule['accuracy'])} of the time (rule {rule['rule']})."


def _main_rules_text(model: Record, rules: list[Record]) -> str:
    leading = [rule for rule in rules if rule["class"] == rules[0]["class"]]
    leading.sort(key=lambda rule: -rule["row_count"] * (rule["accuracy"] or 0))
    lines = [_rule_sentence(rule, model["target"]) for rule in leading[:_LEADING_RULES]]
    if model["positive_share"] and len(leading) < len(rules):
        lines.append(
            f"For comparison, {subject(model)} make up {share(model['positive_share'])} of all."
        )
    return "\n".join(lines)


def _add_evaluations(
    connection: Connection, chapter: Chapter, model: StoredVersion, alpha: float
) -> None:
    history = models.history(connection, model.title)
    if not (fair := list(filter(findings.is_fair, history.evaluations))):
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
    tables = model_tables.history_tables(history.records, history.model, history.evaluations)
    figure = Illustration("The checks", partial(history_figure, history))
    chapter.add("Its history", "", Block(list(tables), [figure], sql=history.sql))
    layout = partial(model_tables.evaluation_tables, then=then, evaluations=[now])
    chapter.add("The last check", "", table_block(rows, layout))
