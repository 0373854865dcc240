"""The queries on sizes, labels, folds and the published claims."""

from alstab.cli import query_options as shared
from alstab.cli.options import Datasets, Db, Format, StudyName
from alstab.cli.output import print_rows
from alstab.cli.query_asking import ask
from alstab.report.tables import score_tables, verdict_tables


def intelligibility(
    criterion: shared.Criterion = None,
    baseline: shared.Baseline = "random",
    study: StudyName = None,
    datasets: Datasets = None,
    db: Db = None,
    format: Format = "table",
) -> None:
    """Show how often trees outgrow a leaf threshold.

    alstab query intelligibility --criterion dkm
    """
    from alstab.warehouse.queries.costs import intelligibility

    rows = ask(
        db, intelligibility, criterion=criterion, baseline=baseline, study=study, datasets=datasets
    )
    print_rows(rows, format, score_tables.intelligibility_tables)


def efficiency(
    criterion: shared.Criterion = None,
    baseline: shared.Baseline = "random",
    study: StudyName = None,
    datasets: Datasets = None,
    db: Db = None,
    format: Format = "table",
) -> None:
    """Count the labels needed for Random's final error.

    alstab query efficiency --criterion dkm
    """
    from alstab.warehouse.queries.costs import efficiency

    rows = ask(
        db, efficiency, criterion=criterion, baseline=baseline, study=study, datasets=datasets
    )
    print_rows(rows, format, score_tables.efficiency_tables)


def verdicts(
    baseline: shared.BaselineMethod = None,
    alpha: shared.Alpha = 0.05,
    correction: shared.Correction = "none",
    tests: shared.Tests = None,
    study: shared.FoldStudy = None,
    datasets: Datasets = None,
    db: Db = None,
    format: Format = "table",
) -> None:
    """Test methods against a baseline on their folds.

    alstab query verdicts --alpha 0.01 --correction holm
    """
    from alstab.warehouse.queries.folds import verdicts

    rows = ask(
        db,
        verdicts,
        baseline=baseline,
        alpha=alpha,
        correction=correction,
        tests=tests,
        study=study,
        datasets=datasets,
    )
    print_rows(rows, format, verdict_tables.verdict_tables)


def rejections(
    alpha: shared.Alpha = 0.05,
    study: shared.NullStudy = None,
    db: Db = None,
    format: Format = "table",
) -> None:
    """Show each test's measured Type I error and power.

    alstab query rejections --alpha 0.01
    """
    from alstab.warehouse.queries.folds import rejections

    rows = ask(db, rejections, study=study, alpha=alpha)
    print_rows(rows, format, verdict_tables.rejection_tables)


def claims(study: StudyName = None, db: Db = None, format: Format = "table") -> None:
    """Say which published claims are reproduced.

    alstab query claims --format markdown
    """
    from alstab.warehouse.queries.claims import claims

    print_rows(ask(db, claims, study=study), format, verdict_tables.claim_tables)
