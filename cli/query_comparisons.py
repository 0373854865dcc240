"""The queries that compare methods across datasets."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from alstab.cli import query_options as shared
from alstab.cli.options import Datasets, Db, Format, FormatName, StudyName
from alstab.cli.output import print_rows
from alstab.cli.query_asking import ask
from alstab.report.tables import rank_tables, score_tables

if TYPE_CHECKING:
    from alstab.warehouse.rows import Rows


def print_ranks(rows: "Rows", format: FormatName = "table") -> None:
    print_rows(rows, format, rank_tables.rank_tables)


def ranks(
    statistic: shared.Statistic = None,
    measure: shared.Measure = None,
    epsilon: shared.Epsilon = None,
    criterion: shared.Criterion = None,
    study: StudyName = None,
    datasets: Datasets = None,
    methods: shared.Methods = None,
    alpha: shared.Alpha = 0.05,
    posthoc: shared.Posthoc = "nemenyi",
    control: shared.Control = None,
    decimals: shared.Round = None,
    scheme: shared.Scheme = None,
    db: Db = None,
    format: Format = "table",
) -> None:
    """Rank the methods, and test their differences.

    alstab query ranks --statistic runstab --epsilon 5

    Without --statistic it prints them all, as the paper's Table 2 does.
    """
    from alstab.warehouse.queries.ranks import ranks

    rows = ask(
        db,
        ranks,
        statistic=statistic,
        measure=measure,
        epsilon=epsilon,
        criterion=criterion,
        study=study,
        datasets=datasets,
        methods=methods,
        alpha=alpha,
        posthoc=posthoc,
        control=control,
        decimals=decimals,
        scheme=scheme,
    )
    print_ranks(rows, format)


def scores(
    statistic: shared.Statistic = None,
    measure: shared.Measure = None,
    epsilon: shared.Epsilon = None,
    criterion: shared.Criterion = None,
    study: StudyName = None,
    datasets: Datasets = None,
    methods: shared.Methods = None,
    decimals: shared.Round = None,
    scheme: shared.Scheme = None,
    db: Db = None,
    format: Format = "table",
) -> None:
    """Show each method's score and rank on each dataset.

    alstab query scores --statistic error --criterion dkm --round 3
    """
    from alstab.warehouse.queries.scores import scores

    rows = ask(
        db,
        scores,
        statistic=statistic,
        measure=measure,
        epsilon=epsilon,
        criterion=criterion,
        study=study,
        datasets=datasets,
        methods=methods,
        decimals=decimals,
        scheme=scheme,
    )
    print_rows(rows, format, partial(score_tables.score_tables, decimals=decimals))


def curve(
    statistic: shared.Statistic = None,
    measure: shared.Measure = None,
    epsilon: shared.Epsilon = None,
    criterion: shared.Criterion = None,
    study: StudyName = None,
    datasets: Datasets = None,
    methods: shared.Methods = None,
    db: Db = None,
    format: Format = "table",
) -> None:
    """Show a statistic at each iteration.

    alstab query curve --statistic finalstab --dataset wdbc
    """
    from alstab.warehouse.queries.scores import curve

    rows = ask(
        db,
        curve,
        statistic=statistic,
        measure=measure,
        epsilon=epsilon,
        criterion=criterion,
        study=study,
        datasets=datasets,
        methods=methods,
    )
    print_rows(rows, format, score_tables.curve_tables)


def compare(
    a: Annotated[str, typer.Argument(metavar="A", help="A method, or a criterion.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Its rival.")],
    statistic: shared.Statistic = None,
    measure: shared.Measure = None,
    epsilon: shared.Epsilon = None,
    criterion: shared.Criterion = None,
    sampler: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="When comparing criteria. Default: each, apart."),
    ] = None,
    study: StudyName = None,
    datasets: Datasets = None,
    alpha: shared.Alpha = 0.05,
    decimals: shared.Round = None,
    scheme: shared.Scheme = None,
    db: Db = None,
    format: Format = "table",
) -> None:
    """Count A's wins against B, with Wilcoxon's test.

    alstab query compare dkm entropy --sampler qbag
    """
    from alstab.warehouse.queries.compare import compare

    rows = ask(
        db,
        compare,
        a,
        b,
        statistic=statistic,
        measure=measure,
        epsilon=epsilon,
        criterion=criterion,
        sampler=sampler,
        study=study,
        datasets=datasets,
        alpha=alpha,
        decimals=decimals,
        scheme=scheme,
    )
    print_rows(rows, format, rank_tables.compare_tables)
