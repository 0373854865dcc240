"""Chooses the studies of a report, and gathers a chapter on each."""

from collections.abc import Callable
from typing import NamedTuple

from alstab.errors import AlstabError
from alstab.report.page import findings
from alstab.report.page.active import write_active
from alstab.report.page.comparisons import write_null, write_table_of_scores
from alstab.report.page.own_data import write_imported_trees, write_resample, write_suggest
from alstab.report.page.parts import Chapter, tabled
from alstab.report.page.settings import add_settings
from alstab.report.page.source import Source
from alstab.report.tables import verdict_tables
from alstab.text import counted
from alstab.warehouse.queries import arguments, claims
from alstab.warehouse.queries.arguments import Names
from alstab.warehouse.queries.selection import choose_datasets
from alstab.warehouse.rows import Connection, scalar
from alstab.warehouse.studies import Study, all_studies, study_datasets


class _Kind(NamedTuple):
    title: str
    method_word: str
    run_word: str
    write: Callable[[Source], None]


_KINDS = {
    "active": _Kind("Active learning", "sampler", "run", write_active),
    "ensembles": _Kind("Ensembles", "ensemble", "", write_table_of_scores),
    "resample": _Kind("Stability", "", "run", write_resample),
    "suggest": _Kind("Labelling", "", "", write_suggest),
    "trees": _Kind("Imported trees", "method", "", write_imported_trees),
    "scores": _Kind("Imported scores", "method", "", write_table_of_scores),
    "null": _Kind("The tests under a true null", "", "trial", write_null),
}


def gather(
    connection: Connection,
    *,
    study: str | None,
    datasets: Names,
    alpha: float,
    epsilon: float | None,
) -> list[Chapter]:
    """A chapter for each study that has any of the datasets, or for just the one named."""
    alpha = arguments.check_alpha(alpha)
    epsilon = None if epsilon is None else arguments.check_epsilon(epsilon)
    known = all_studies(connection)
    if not known:
        raise AlstabError(
            "This warehouse has no study to report on. Start one with `alstab run`, or bring your "
            "own with `alstab import scores`."
        )
    studies = [known[name] for name in arguments.choose_names("study", study, known) or known]
    wanted = choose_datasets(connection, studies, datasets)
    chapters = []
    for each in sorted(studies, key=lambda each: list(_KINDS).index(each.kind)):
        own = study_datasets(connection, [each])
        chosen = [name for name in own if name in wanted]
        if chosen or not wanted:
            chapter = Chapter(_title(each), _scope(each, len(chosen or own), alpha))
            source = Source(connection, each, chosen, alpha, epsilon, chapter)
            _KINDS[each.kind].write(source)
            add_settings(source)
            chapters.append(chapter)
    if study is None and not wanted and _has_published_datasets(connection):
        chapters.append(_claims(connection))
    return chapters


def _title(study: Study) -> str:
    title = _KINDS[study.kind].title
    return title if study.name == study.kind else f"{title}: {study.name}"


def _scope(study: Study, datasets: int, alpha: float) -> str:
    kind = _KINDS[study.kind]
    facts = [
        kind.method_word and counted(len(study.methods), kind.method_word),
        datasets and counted(datasets, "round" if study.kind == "suggest" else "dataset"),
        kind.run_word and counted(study.runs, kind.run_word),
        "trees" in study.settings and f"up to {counted(study.settings['trees'], 'tree')} each",
        (kind.method_word or study.kind == "null") and f"tests at alpha {alpha:g}",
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
