"""The published claims, each judged on our results."""

from alstab.errors import AlstabError
from alstab.registry import PAPER_LEARNERS
from alstab.warehouse.published import figures, figures_sql
from alstab.warehouse.queries import folds
from alstab.warehouse.queries import options as opt
from alstab.warehouse.queries.arguments import among, choose_study, position
from alstab.warehouse.queries.coverage import series_notes
from alstab.warehouse.queries.selection import Selection
from alstab.warehouse.queries.steps import chain
from alstab.warehouse.rows import Connection, Rows, column, select
from alstab.warehouse.sql import literal
from alstab.warehouse.storing.studies import Study, all_studies

_KINDS = ("active", "ensembles", "null")
_EPSILONS = "\n    and coalesce(epsilon, 0) in (0, 5, 10)"
_NO_CHECKS = "select null::varchar as claim, null::boolean as holds, null::varchar as figure"


def claims(connection: Connection, *, study: opt.Study = None) -> Rows:
    """Say which published claims are reproduced.

    alstab query claims --format markdown
    """
    named = None if study is None else choose_study(connection, study, _KINDS)
    steps = {"published_claims": figures_sql("claims")}
    checks = [_NO_CHECKS]
    by_split: list[str] = []
    notes: list[str] = []
    if active := _study_of_kind(connection, "active", named, notes):
        selection = _as_in_paper(connection, active, notes)
        steps["paper_scores"] = selection.scores_sql(connection) + _EPSILONS
        steps["published_errors"] = figures_sql("errors")
        steps["published_ranks"] = figures_sql("average_ranks")
        checks += _paper_checks("paper_scores")
        splits = _whole_splits(connection, selection)
        for split in splits if len(splits) > 1 else ():
            name = f"split_{split}"
            steps[name] = f"from split_scores\n{selection.where()}{_EPSILONS} and split = {split}"
            by_split += [f"select *, {split} {check}" for check in _paper_checks(name)]
    ensembles = folds.ensemble_studies(connection)
    if named and named.kind == "ensembles":
        ensembles = [named]
    if ensembles:
        steps["poster_tests"] = _poster_tests(connection, ensembles, notes)
        steps["published_verdicts"] = figures_sql("ensemble_verdicts")
        checks.append("from poster_checks('poster_tests', 'published_verdicts')")
    if null := _study_of_kind(connection, "null", named, notes):
        checks.append(f"from null_checks({literal(null.name)})")
    steps["pooled"] = "\nunion all\n".join(checks)
    pooled = "select *, null::integer as split from pooled"
    steps["checks"] = "\nunion all\n".join([pooled, *by_split])
    order = position("claim", [record["claim"] for record in figures("claims")])
    final = f"from judged_claims('published_claims', 'checks')\norder by {order}"
    rows = select(connection, chain(steps, final))
    rows.notes = notes
    return rows


def _study_of_kind(
    connection: Connection, kind: str, named: Study | None, notes: list[str]
) -> Study | None:
    if named and named.kind == kind:
        return named
    try:
        return choose_study(connection, None, [kind])
    except AlstabError as error:
        if any(study.kind == kind for study in all_studies(connection).values()):
            notes.append(str(error))
        return None


def _paper_checks(scores: str) -> list[str]:
    return [
        f"from rank_checks('{scores}', 'published_ranks')",
        f"from pair_checks('{scores}')",
        f"from score_checks('{scores}', 'published_errors')",
    ]


def _whole_splits(connection: Connection, selection: Selection) -> list[int]:
    """Those that have finished on every ranked dataset."""
    return column(
        connection,
        f"select split from series where is_ranked and runs > 0 and {selection.series_filter()}"
        " group by split qualify count(*) = max(count(*)) over () order by split",
    )


def _as_in_paper(connection: Connection, study: Study, notes: list[str]) -> Selection:
    """The paper's samplers, on its datasets alone if the study has them all."""
    table = figures("errors")
    papers = [record["dataset"] for record in table]
    selection = Selection(study, methods=list(table[0])[1:], measures=["agreement", "region"])
    selection.criteria = list(PAPER_LEARNERS)
    ranked = column(
        connection,
        f"select distinct dataset from series where is_ranked and {selection.series_filter()}",
    )
    shared = len(set(papers) & set(ranked))
    if shared == len(papers):
        selection.datasets = papers
    else:
        notes.append(
            f"This is no full replication: the study {study.name!r} ranks {shared} of the paper's "
            f"{len(papers)} datasets and {len(ranked) - shared} others, and is judged on those."
        )
    notes += series_notes(connection, selection)
    return selection


def _poster_tests(connection: Connection, studies: list[Study], notes: list[str]) -> str:
    table = figures("ensemble_verdicts")
    datasets = list(dict.fromkeys(record["dataset"] for record in table))
    sql, coverage = folds.fold_tests_sql(connection, studies, opt.BASELINE, datasets)
    first = ", ".join(f"({literal(one.name)}, {literal(one.criteria[0])})" for one in studies)
    sql += f"\n    and split = 1 and (study, criterion) in ({first})"
    [in_studies] = among("study", [study.name for study in studies])
    ranked = column(connection, f"select dataset from series where is_ranked and {in_studies}")
    if (shared := len(set(datasets) & set(ranked))) < len(datasets):
        notes.append(
            f"The ensembles have finished {shared} of the poster's {len(datasets)} datasets."
        )
    notes += coverage
    return sql
