"""Chooses the studies of a report, and gathers a chapter on each."""

from dataclasses import replace

from alstab.checks import as_list
from alstab.errors import AlstabError
from alstab.kinds import KINDS
from alstab.models.catalogue import model_names
from alstab.report.page.active import write_active
from alstab.report.page.comparisons import write_null, write_scores
from alstab.report.page.findings import claim_findings
from alstab.report.page.kept_model import model_chapter
from alstab.report.page.own_data import write_imported_trees, write_resample, write_suggest
from alstab.report.page.parts import Chapter, table_block
from alstab.report.page.settings import add_settings
from alstab.report.page.source import StudyContext
from alstab.report.tables.claim_tables import claim_tables
from alstab.text import counted
from alstab.warehouse.queries.arguments import (
    check_alpha,
    check_epsilon,
    choose_datasets,
    choose_names,
)
from alstab.warehouse.queries.claims import claims
from alstab.warehouse.queries.options import ReportOptions
from alstab.warehouse.rows import Connection, scalar
from alstab.warehouse.storing.studies import Study, all_studies, dataset_notes, study_datasets

_WRITERS_BY_KIND = {
    "active": write_active,
    "ensembles": write_scores,
    "cv": write_scores,
    "resample": write_resample,
    "suggest": write_suggest,
    "trees": write_imported_trees,
    "scores": write_scores,
    "null": write_null,
}


def gather_chapters(connection: Connection, options: ReportOptions) -> list[Chapter]:
    """A chapter for each model and each study, or for just those that are named."""
    epsilon = None if options.epsilon is None else check_epsilon(options.epsilon)
    options = replace(options, alpha=check_alpha(options.alpha), epsilon=epsilon)
    known, named_models = all_studies(connection), as_list(options.models)
    names_studies = options.study is not None or bool(as_list(options.datasets))
    chapters = [
        model_chapter(connection, name, options.alpha)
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
    if not names_studies and _has_published_datasets(connection):
        chapters.append(_claims_chapter(connection))
    return chapters


def _study_chapter(
    connection: Connection, study: Study, datasets: list[str], options: ReportOptions
) -> Chapter:
    """The chapter on a study's `datasets`, or on all of them if that list is empty."""
    covered = datasets or study_datasets(connection, [study])
    chapter = Chapter(_study_title(study), _study_scope(study, len(covered), options.alpha))
    if study.kind != "scores":
        # Each round of `suggest` is a dataset, and only the last one's notes still apply.
        notes = dataset_notes(connection, covered[-1:] if study.kind == "suggest" else covered)
        chapter.notes += [f"{name}: {note}" for name in notes for note in notes[name]]
    context = StudyContext(connection, study, datasets, options, chapter)
    _WRITERS_BY_KIND[study.kind](context)
    add_settings(context)
    return chapter


def _study_title(study: Study) -> str:
    title = KINDS[study.kind].title
    return title if study.name == study.kind else f"{title}: {study.name}"


def _study_scope(study: Study, datasets: int, alpha: float) -> str:
    kind = KINDS[study.kind]
    compares = kind.statistics and study.kind not in ("resample", "suggest")
    facts = [
        compares and counted(len(study.methods), kind.method_word),
        datasets and counted(datasets, "round" if study.kind == "suggest" else "dataset"),
        kind.experiment and counted(study.runs, kind.run_word),
        study.kind == "ensembles" and f"up to {counted(study.settings['trees'], 'tree')} each",
        (compares or study.kind == "null") and f"tests at alpha {alpha:g}",
    ]
    return ", ".join(str(fact) for fact in facts if fact)


def _has_published_datasets(connection: Connection) -> bool:
    return bool(
        scalar(
            connection,
            "select count(*) from series join datasets using (dataset)"
            " where is_ranked and len(suites) > 0 and kind in ('active', 'ensembles')",
        )
    )


def _claims_chapter(connection: Connection) -> Chapter:
    chapter = Chapter("The published claims", "each judged at its own level of significance")
    rows = chapter.keep_notes(claims(connection))
    chapter.findings += claim_findings(rows.records)
    chapter.add("Claims", "", table_block(rows, claim_tables))
    return chapter
