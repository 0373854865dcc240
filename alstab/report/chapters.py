"""Gathers the report's chapters: one for each model and each study, and one on the claims."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from duckdb import DuckDBPyConnection

from alstab.checks import as_list
from alstab.errors import AlstabError, listing
from alstab.flags import flag_of, format_flag, parameters_of
from alstab.models import findings
from alstab.models import queries as models
from alstab.models import tables as model_tables
from alstab.models.catalogue import StoredVersion, find_version, model_names
from alstab.models.findings import subject, title
from alstab.models.queries import CutoffRows
from alstab.queries.claims import claim_tables, claims
from alstab.queries.parameters import DEFAULT_ALPHA, ReportOptions, check_epsilon
from alstab.queries.rules import driver_tables
from alstab.queries.selection import and_in, check_alpha, choose_datasets, choose_names
from alstab.registry import KINDS
from alstab.report.charts import drivers_figure, gain_figure, history_figure
from alstab.report.page import Block, Chapter, Finding, Illustration, claim_findings, table_block
from alstab.report.sections import WRITERS, StudyChapter
from alstab.report.tree_plot import MOST_REPORTED_NODES, deepest_fit, tree_figure
from alstab.storage.methods import Recorded, recorded
from alstab.storage.sql import Record, literal, scalar, select
from alstab.storage.studies import Study, all_studies, dataset_notes, study_datasets
from alstab.tables import Table, distinct, number, plain_cell, plain_table, text
from alstab.text import counted, percent_text, share

_LINE_LENGTH = 84
_LEADING_RULES = 3


def gather_chapters(connection: DuckDBPyConnection, options: ReportOptions) -> list[Chapter]:
    """A chapter for each model and each study, or for just those that are named."""
    epsilon = None if options.epsilon is None else check_epsilon(options.epsilon)
    options = replace(options, alpha=check_alpha(options.alpha), epsilon=epsilon)
    known, named_models = all_studies(connection), as_list(options.models)
    names_studies = options.study is not None or bool(as_list(options.datasets))
    chapters = [
        _model_chapter(connection, name, options.alpha)
        for name in named_models or ([] if names_studies else model_names(connection))
    ]
    if (named_models and not names_studies) or (chapters and not known):
        return chapters
    if not known:
        raise AlstabError(
            "This warehouse has no model or study to report on. Start with `alstab fit` or `alstab "
            "run`, or bring your own with `alstab import scores`."
        )
    studies = [known[name] for name in choose_names("study", options.study, known) or known]
    wanted = choose_datasets(connection, studies, options.datasets)
    for study in sorted(studies, key=lambda study: list(KINDS).index(study.kind)):
        datasets = [name for name in study_datasets(connection, [study]) if name in wanted]
        if datasets or not wanted:
            chapters.append(_study_chapter(connection, study, datasets, options))
    published = (
        "select count(*) from series join datasets using (dataset)"
        " where is_ranked and len(suites) > 0 and kind in ('active', 'ensembles')"
    )
    if not names_studies and scalar(connection, published):
        chapters.append(_claims_chapter(connection))
    return chapters


def _model_chapter(connection: DuckDBPyConnection, name: str, alpha: float) -> Chapter:
    """The chapter on the model of that name, or on one version of it."""
    model = find_version(connection, name)
    fitted, rules = models.figures(connection, model), models.rules(connection, model)
    scope = f"version {model.version}, {counted(fitted['rules'], 'rule')} for {fitted['target']}"
    chapter = Chapter(f"Model: {model.model}", scope, notes=models.notes(connection, model))
    cutoffs = models.cutoffs_of(connection, model)
    drivers = chapter.keep_notes(models.drivers_of(connection, model))
    if drivers.records:
        chapter.findings.append(Finding("Drivers", findings.on_drivers(fitted, drivers.records)))
        figure = Illustration("The drivers", partial(drivers_figure, drivers))
        chapter.add("Drivers", "", table_block(drivers, driver_tables, figure))
    main = [*_main_rules(fitted, rules.records), *findings.on_recurrence(fitted, rules.records)]
    chapter.findings.append(Finding("Main rules", "\n".join(main)))
    quality = [*findings.on_figures(fitted, cutoffs.records)]
    if baselines := models.baselines(connection, model):
        quality += findings.on_baselines(fitted, baselines)
    chapter.findings.append(Finding("How good it is", "\n".join(quality)))
    chapter.add("Rules", "", table_block(rules, partial(model_tables.rule_tables, model=fitted)))
    if model.version > 1:
        changes = models.changes(connection, model, model.version - 1)
        text = f"Version {model.version} learnt from {fitted['source']}. "
        text += findings.on_changes(changes.records)
        chapter.findings.append(Finding("What changed", text))
        layout = partial(model_tables.change_tables, model=fitted)
        chapter.add("What changed", "", table_block(changes, layout))
    if models.is_risk_model(fitted) and cutoffs.records:
        draw = partial(gain_figure, CutoffRows(cutoffs.columns, cutoffs.records, model=fitted))
        gain = Illustration("The gain", draw)
        chapter.add("Where to cut", "", table_block(cutoffs, model_tables.cutoff_tables, gain))
    _add_evaluations(connection, chapter, model, alpha)
    nodes = models.nodes(connection, model).records
    if sum(node["depth"] == 1 for node in nodes) <= MOST_REPORTED_NODES:
        depth = deepest_fit(nodes) or 1
        draw = partial(tree_figure, fitted, nodes, models.EPSILON, depth)
        chapter.add("The tree", "", Block(figures=[Illustration(f"The tree of {name}", draw)]))
    own = f"model = {literal(model.model)} and version <= {model.version}"
    versions = select(connection, f"from models\nwhere {own}\norder by version")
    chapter.add("Versions", "", table_block(versions, model_tables.version_tables))
    return chapter


def _main_rules(model: Record, rules: list[Record]) -> Iterator[str]:
    """Word the rules that hold most of the rows of the first class, or most cases beyond chance."""
    if models.is_risk_model(model):
        leading = [rule for rule in rules if (rule["lift"] or 2) > 1]
        leading.sort(key=lambda rule: -rule["row_count"] * ((rule["lift"] or 2) - 1))
    else:
        leading = [rule for rule in rules if rule["class"] == rules[0]["class"]]
        leading.sort(key=lambda rule: -rule["row_count"] * (rule["accuracy"] or 0))
    yield from (_rule_sentence(rule, model) for rule in leading[:_LEADING_RULES])
    if model["positive_share"] and len(leading) < len(rules):
        yield f"For comparison, {subject(model)} make up {share(model['positive_share'])} of all."


def _rule_sentence(rule: Record, model: Record) -> str:
    then = f"{model['target']} is {rule['class']}"
    if is_risk := models.is_risk_model(model):
        then = f"the risk is {share(rule['risk'])}"
    opening = f"Always: {then}" if rule["text"] == "always" else f"If {rule['when']}, then {then}"
    doubt = ", which seldom recurs" * (rule["recurrence"] < findings.SELDOM)
    if is_risk:
        return f"{opening} (rule {rule['rule']}{doubt})."
    if rule["accuracy"] is None:
        return f"{opening}. This could not be tested."
    right = percent_text(rule["accuracy"])
    return f"{opening}. Right {right} of the time (rule {rule['rule']}{doubt})."


def _add_evaluations(
    connection: DuckDBPyConnection, chapter: Chapter, model: StoredVersion, alpha: float
) -> None:
    history = models.history(connection, model.title)
    if not (fair := list(filter(findings.is_out_of_sample, history.evaluations))):
        return
    now = fair[-1]
    checked = find_version(connection, title(now))
    fitted = models.figures(connection, checked)
    level = None if alpha == DEFAULT_ALPHA else alpha
    rows = models.evaluated_rules(connection, checked, now["digest"], level)
    is_current, action = now["version"] == model.version, findings.on_action(now)
    if not is_current:
        action = f"This version has not been checked yet. For version {now['version']}:"
    text = "\n".join([action, *findings.on_evaluation(fitted, now, rows.records)])
    check = Finding(
        "Do the rules still hold?", text, f"version {now['version']}, on {now['source']}"
    )
    chapter.findings.insert(0 if is_current else len(chapter.findings), check)
    tables = model_tables.history_tables(history.records, history.model, history.evaluations)
    figure = Illustration("The checks", partial(history_figure, history))
    chapter.add("Its history", "", Block(list(tables), [figure], sql=history.sql))
    layout = partial(model_tables.evaluation_tables, model=fitted, evaluations=[now])
    chapter.add("The last check", "", table_block(rows, layout))


def _study_chapter(
    connection: DuckDBPyConnection, study: Study, datasets: list[str], options: ReportOptions
) -> Chapter:
    """The chapter on a study's `datasets`, or on all of them if that list is empty."""
    covered, kind = datasets or study_datasets(connection, [study]), KINDS[study.kind]
    compares = kind.statistics and study.kind not in ("resample", "suggest")
    facts = [
        compares and counted(len(study.methods), kind.method_word),
        covered and counted(len(covered), "round" if study.kind == "suggest" else "dataset"),
        kind.experiment and counted(study.runs, kind.run_word),
        study.kind == "ensembles" and f"up to {counted(study.settings['trees'], 'tree')} each",
        (compares or study.kind == "null") and f"tests at alpha {options.alpha:g}",
    ]
    chapter = StudyChapter(
        kind.title if study.name == study.kind else f"{kind.title}: {study.name}",
        ", ".join(str(fact) for fact in facts if fact),
        connection=connection,
        study=study,
        datasets=datasets,
        alpha=options.alpha,
        epsilon=options.epsilon,
    )
    if study.kind != "scores":
        # Each round of `suggest` is a dataset, and only the last one's notes still apply.
        notes = dataset_notes(connection, covered[-1:] if study.kind == "suggest" else covered)
        chapter.notes += [f"{name}: {note}" for name in notes for note in notes[name]]
    WRITERS[study.kind](chapter)
    _add_settings(chapter)
    return chapter


def _add_settings(chapter: StudyChapter) -> None:
    """Add the study's settings, its datasets, and the command that repeats it."""
    connection, study, name = chapter.connection, chapter.study, literal(chapter.study.name)
    registered = select(connection, f"from studies\nwhere study = {name}")
    datasets = select(
        connection,
        "select\n    dataset, row_count as rows, attribute_count as attributes,\n"
        "    class_count as classes, target, positive, source\nfrom datasets\n"
        f"where dataset in (select dataset from series where study = {name})"
        f"{and_in(dataset=chapter.datasets)}\norder by dataset",
    )
    introduction = command = ""
    if KINDS[study.kind].experiment:
        names, methods = distinct(datasets.records, "dataset"), recorded(connection, study)
        command = _run_command(study, names, methods)
        introduction = "This command repeats the study"
        introduction += ", in a warehouse that holds the same datasets." if names else "."
        if any(one.is_own for one in methods):
            introduction += " Run it in the folder that has your code."
        if objects := [one.name for one in methods if one.call is None]:
            introduction += f" It leaves out {listing(objects)}, which only Python can give."
    settings = table_block(registered, partial(_settings_tables, study), summary="As a table")
    listed = table_block(datasets, _dataset_tables, summary="Datasets")
    chapter.add("Settings", introduction, Block(command=command), settings, listed)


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
    typed = [(one, f"--{one.kind} {shlex.quote(one.typed)}") for one in methods if one.call]
    yield from format_flag("--study", study.name) + format_flag("--seed", study.seed)
    if study.settings.get("by") is None:  # the groups of --by are the runs, and the only method
        if kind.run_word != "fold":
            yield f"--{kind.run_word}s {study.runs}"
        if datasets:
            yield from (flag for one, flag in typed if not one.is_learner)
    if study.splits > 1:
        yield f"--splits {study.splits}"
    if kind.stores_trees:
        yield from (flag for one, flag in typed if one.is_learner)
    yield from format_flag("--dataset", datasets)
    for setting in parameters_of(kind.settings_type):
        if shown := flag_of(setting.annotation):
            yield from format_flag(shown.names[0], study.settings.get(setting.name))


def _plain_text(value: Any) -> str:
    return ", ".join(plain_cell(item).text for item in as_list(value))


def _settings_tables(study: Study, records: list[Record]) -> list[Table]:
    [record] = records
    facts = {**record, **study.settings, "created_at": f"{record['created_at']:%Y-%m-%d %H:%M} UTC"}
    del facts["settings"]
    shown = ((name, _plain_text(value)) for name, value in facts.items() if value not in (None, []))
    return [plain_table(["setting", "value"], shown)]


def _dataset_tables(records: list[Record]) -> list[Table]:
    sizes = map(number, ("rows", "attributes", "classes"))
    positive = text("positive", lambda row: _plain_text(row["positive"]))
    return [Table.of([text("dataset"), *sizes, text("target"), positive, text("source")], records)]


def _claims_chapter(connection: DuckDBPyConnection) -> Chapter:
    chapter = Chapter("The published claims", "each judged at its own level of significance")
    rows = chapter.keep_notes(claims(connection))
    chapter.findings += claim_findings(rows.records)
    chapter.add("Claims", "", table_block(rows, claim_tables))
    return chapter
