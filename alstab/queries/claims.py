"""`query claims`: the published claims, each judged on our results."""

from collections.abc import Iterator
from dataclasses import replace

from duckdb import DuckDBPyConnection

from alstab.errors import AlstabError
from alstab.queries.coverage import series_notes, with_steps
from alstab.queries.parameters import DEFAULT_ENSEMBLE, StudyName
from alstab.queries.published import published_rows, published_sql
from alstab.queries.selection import Selection, choose_study, sql_in, sql_position
from alstab.queries.verdicts import ensemble_studies, fold_tests_query
from alstab.registry import PAPER_LEARNERS
from alstab.storage.sql import Record, Rows, column, literal, select
from alstab.storage.studies import Study, all_studies
from alstab.tables import Table, distinct, text

_CLAIM_KINDS = ("active", "ensembles", "null")
_PAPER_EPSILONS = "\n    and coalesce(epsilon, 0) in (0, 5, 10)"
_NO_CHECKS = "select null::varchar as claim, null::boolean as holds, null::varchar as figure"
# The evaluation splits that have finished on every ranked dataset.
_COMPLETE_SPLITS = """select split from series where is_ranked and runs > 0 and {}
group by split qualify count(*) = max(count(*)) over () order by split"""


def claims(connection: DuckDBPyConnection, *, study: StudyName = None) -> Rows:
    """Say which published claims are reproduced.

    alstab query claims --format markdown
    """
    named = None if study is None else choose_study(connection, study, _CLAIM_KINDS)
    steps = {"published_claims": published_sql("claims")}
    checks = [_NO_CHECKS]
    checks_by_split: list[str] = []
    notes: list[str] = []
    if active := _study_of_kind(connection, "active", named, notes):
        selection = _paper_selection(connection, active, notes)
        steps["paper_scores"] = selection.scores_sql() + _PAPER_EPSILONS
        steps["published_errors"] = published_sql("errors")
        steps["published_ranks"] = published_sql("average_ranks")
        checks += _paper_checks("paper_scores")
        splits = column(connection, _COMPLETE_SPLITS.format(selection.series_condition()))
        for split in splits if len(splits) > 1 else ():
            name, where = f"split_{split}", selection.where_clause() + _PAPER_EPSILONS
            steps[name] = f"from split_scores\n{where} and split = {split}"
            checks_by_split += [f"select *, {split} {check}" for check in _paper_checks(name)]
    ensembles = [named] if named and named.kind == "ensembles" else ensemble_studies(connection)
    if ensembles:
        steps["poster_tests"] = _poster_tests_sql(connection, ensembles, notes)
        steps["published_verdicts"] = published_sql("ensemble_verdicts")
        checks.append("from poster_checks('poster_tests', 'published_verdicts')")
    if null := _study_of_kind(connection, "null", named, notes):
        checks.append(f"from null_checks({literal(null.name)})")
    steps["pooled"] = "\nunion all\n".join(checks)
    pooled = "select *, null::integer as split from pooled"
    steps["checks"] = "\nunion all\n".join([pooled, *checks_by_split])
    order = sql_position("claim", distinct(published_rows("claims"), "claim"))
    final = f"from judged_claims('published_claims', 'checks')\norder by {order}"
    return replace(select(connection, with_steps(steps, final)), notes=notes)


def claim_tables(records: list[Record]) -> Iterator[Table]:
    """The claims with their verdicts, and then the rule by which each is judged."""

    def holds_in(row: Record) -> str:
        return f"{row['held_in']} of {row['splits']}" if row["splits"] > 1 else ""

    columns = [
        *map(text, ("claim", "statement", "published", "ours")),
        text("verdict", bold_if=lambda row: row["verdict"] == "not reproduced"),
    ]
    legend = []
    if any(row["splits"] > 1 for row in records):
        columns.append(text("splits", holds_in))
        legend.append(
            "The verdict pools all splits. The last column counts those in which it holds alone."
        )
    title = "The claims of Dwyer & Holte (ECML 2007), and of Banfield et al.'s poster on ensembles"
    yield Table.of(columns, records, title, legend, "claims")
    yield Table.of([text("claim"), text("rule")], records, "When a claim counts as reproduced")


def _study_of_kind(
    connection: DuckDBPyConnection, kind: str, named: Study | None, notes: list[str]
) -> Study | None:
    """The study that claims of this kind are judged on. If several could be, `notes` says so."""
    if named and named.kind == kind:
        return named
    if all(study.kind != kind for study in all_studies(connection).values()):
        return None
    try:
        return choose_study(connection, None, [kind])
    except AlstabError as error:
        notes.append(str(error))
        return None


def _paper_checks(scores: str) -> list[str]:
    return [
        f"from rank_checks('{scores}', 'published_ranks')",
        f"from pair_checks('{scores}')",
        f"from score_checks('{scores}', 'published_errors')",
    ]


def _paper_selection(connection: DuckDBPyConnection, study: Study, notes: list[str]) -> Selection:
    """Select the paper's samplers and learners, and its datasets if the study has them all."""
    table = published_rows("errors")
    paper_datasets = distinct(table, "dataset")
    samplers = [name for name in table[0] if name != "dataset"]
    selection = Selection(connection, study, learners=PAPER_LEARNERS, methods=samplers)
    complete = column(
        connection,
        f"select distinct dataset from series where is_ranked and {selection.series_condition()}",
    )
    shared = len(set(paper_datasets) & set(complete))
    if shared == len(paper_datasets):
        selection = replace(selection, datasets=paper_datasets)
    else:
        notes.append(
            f"This is no full replication: the study {study.name!r} ranks {shared} of the paper's "
            f"{len(paper_datasets)} datasets and {len(complete) - shared} others, and is judged "
            "on those."
        )
    notes += series_notes(selection)
    return replace(selection, measures=["agreement", "region"])


def _poster_tests_sql(
    connection: DuckDBPyConnection, studies: list[Study], notes: list[str]
) -> str:
    """A query for the tests against bagging on the poster's datasets, by each first learner."""
    datasets = distinct(published_rows("ensemble_verdicts"), "dataset")
    tests, test_notes = fold_tests_query(connection, studies, DEFAULT_ENSEMBLE, datasets)
    in_studies = sql_in("study", [study.name for study in studies])
    complete = column(connection, f"select dataset from series where is_ranked and {in_studies}")
    if (shared := len(set(datasets) & set(complete))) < len(datasets):
        notes.append(
            f"The ensembles have finished {shared} of the poster's {len(datasets)} datasets."
        )
    notes += test_notes
    first = ", ".join(f"({literal(one.name)}, {literal(one.criteria[0])})" for one in studies)
    return f"{tests}\n    and split = 1 and (study, criterion) in ({first})"
