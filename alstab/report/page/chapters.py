"""Chooses the studies of a report, and gathers a chapter on each."""

import pkgutil

from alstab.checks import as_list
from alstab.errors import AlstabError
from alstab.kinds import KINDS
from alstab.models.catalogue import model_names
from alstab.report.page import findings
from alstab.report.page.kept_model import model_chapter
from alstab.report.page.parts import Chapter, tabled
from alstab.report.page.settings import add_settings
from alstab.report.page.source import Source
from alstab.report.tables import verdict_tables
from alstab.text import counted
from alstab.warehouse.queries import arguments, claims
from alstab.warehouse.queries.options import Names
from alstab.warehouse.queries.selection import choose_datasets
from alstab.warehouse.rows import Connection, scalar
from alstab.warehouse.storing.studies import Study, all_studies, dataset_notes, study_datasets


def gather(
    connection: Connection,
    *,
    study: str | None,
    models: Names,
    datasets: Names,
    alpha: float,
    epsilon: float | None,
) -> list[Chapter]:
    """A chapter for each model and each study, or for just those that are named."""
    alpha = arguments.check_alpha(alpha)
    epsilon = None if epsilon is None else arguments.check_epsilon(epsilon)
    known = all_studies(connection)
    named = as_list(models)
    is_narrowed = study is not None or bool(as_list(datasets))
    chapters = [
        model_chapter(connection, name, alpha)
        for name in named or ([] if is_narrowed else model_names(connection))
    ]
    if (named and not is_narrowed) or (chapters and not known):
        return chapters
    if not known:
        raise AlstabError(
            "This warehouse has no model or study to report on. Start with `alstab fit` or `alstab "
            "run`, or bring your own with `alstab import scores`."
        )
    studies = [known[name] for name in arguments.choose_names("study", study, known) or known]
    wanted = choose_datasets(connection, studies, datasets)
    for each in sorted(studies, key=lambda each: list(KINDS).index(each.kind)):
        own = study_datasets(connection, [each])
        chosen = [name for name in own if name in wanted]
        if chosen or not wanted:
            chapter = Chapter(_title(each), _scope(each, len(chosen or own), alpha))
            if each.kind != "scores":
                noted = dataset_notes(
                    connection, (chosen or own)[-1:] if each.kind == "suggest" else chosen or own
                )
                chapter.notes += [f"{name}: {note}" for name in noted for note in noted[name]]
            source = Source(connection, each, chosen, alpha, epsilon, chapter)
            pkgutil.resolve_name(KINDS[each.kind].chapter)(source)
            add_settings(source)
            chapters.append(chapter)
    if study is None and not wanted and _has_published_datasets(connection):
        chapters.append(_claims(connection))
    return chapters


def _title(study: Study) -> str:
    title = KINDS[study.kind].title
    return title if study.name == study.kind else f"{title}: {study.name}"


def _scope(study: Study, datasets: int, alpha: float) -> str:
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


def _claims(connection: Connection) -> Chapter:
    chapter = Chapter("The published claims", "each judged at its own level of significance")
    rows = chapter.noting(claims.claims(connection))
    chapter.findings += findings.on_claims(rows.records)
    chapter.add("Claims", "", tabled(rows, verdict_tables.claim_tables))
    return chapter
