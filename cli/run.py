"""`alstab run`."""

from typing import Annotated, Any

import typer

from alstab.cli.console import say
from alstab.cli.options import Datasets, Db, option
from alstab.text import counted


def _count(flag: str, text: str) -> Any:
    return option(flag, "N", text)


def _share(flag: str, text: str) -> Any:
    return option(flag, "SHARE", text)


def _names(flag: str, text: str) -> Any:
    return option(flag, "NAME", f"{text} Repeatable.")


Seed = Annotated[int | None, _count("--seed", "Decides every random choice. Default: 0.")]
Jobs = Annotated[int | None, _count("--jobs", "Processes to use. Default: one per core.")]
Criteria = Annotated[list[str] | None, _names("--criterion", "entropy or dkm. Default: both.")]
MinCases = Annotated[
    int | None, _count("--min-cases", "Rows that two branches of a test must have. Default: 2.")
]
Confidence = Annotated[float | None, _share("--confidence", "Lower prunes more. Default: 0.25.")]


def run(
    context: typer.Context,
    kind: Annotated[
        str | None, typer.Argument(help="active (the default), ensembles, resample or null.")
    ] = None,
    db: Db = None,
    study: Annotated[str | None, option("--study", "NAME", "Default: the kind.")] = None,
    datasets: Datasets = None,
    seed: Seed = None,
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, option("--scheduler", "ADDRESS", "Compute on this Dask cluster.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="State the size of the job, and stop.")
    ] = False,
    wait: Annotated[
        float | None,
        option("--wait", "SECONDS", "How long to wait for a held warehouse. Default: 60."),
    ] = None,
    criteria: Criteria = None,
    runs: Annotated[int | None, _count("--runs", "Active, resample. Default: 25.")] = None,
    samplers: Annotated[
        list[str] | None,
        _names("--sampler", "Active: random, qbag, qboost, bootlv or uncert. Default: all."),
    ] = None,
    max_unknown: Annotated[
        float | None,
        _share("--max-unknown", "Active: drop attributes with more unknowns. Default: 0.1."),
    ] = None,
    initial_share: Annotated[
        float | None,
        _share("--initial-share", "Active: labelled at first, of the rest. Default: 0.15."),
    ] = None,
    batch_share: Annotated[
        float | None, _share("--batch-share", "Active: a batch, of all rows. Default: 0.02.")
    ] = None,
    min_batch: Annotated[int | None, _count("--min-batch", "Active. Default: 10.")] = None,
    max_batch: Annotated[
        int | None, _count("--max-batch", "Active: raise it for a large table. Default: 50.")
    ] = None,
    pool_share: Annotated[
        float | None, _share("--pool-share", "Active: of the pool, labelled in all. Default: 2/3.")
    ] = None,
    committee: Annotated[
        int | None, _count("--committee", "Active: trees in a committee. Default: 10.")
    ] = None,
    evaluation_share: Annotated[
        float | None, _share("--evaluation-share", "Active, resample: held out. Default: 1/3.")
    ] = None,
    epsilons: Annotated[
        list[float] | None,
        option("--epsilon", "PERCENT", "Active, resample: cache these. Default: 0, 5 and 10."),
    ] = None,
    perturbations: Annotated[
        list[str] | None,
        _names("--perturbation", "Resample: bootstrap (default), subsample, halves or one-row."),
    ] = None,
    subsample_share: Annotated[
        float | None, _share("--subsample-share", "Resample: rows in a subsample. Default: 0.8.")
    ] = None,
    by: Annotated[
        str | None, option("--by", "COL", "Resample: one tree per value of this column.")
    ] = None,
    ensembles: Annotated[
        list[str] | None,
        _names(
            "--ensemble",
            "Ensembles: bagging, boosting-1000, boosting-50, random-subspaces, random-trees-b, "
            "random-forest-lg, random-forest-1 or random-forest-2. Default: all.",
        ),
    ] = None,
    trees: Annotated[int | None, _count("--trees", "Ensembles: size. Default: 1000.")] = None,
    trials: Annotated[int | None, _count("--trials", "Null. Default: 2000.")] = None,
    rows: Annotated[int | None, _count("--rows", "Null: rows in a trial. Default: 300.")] = None,
    separation: Annotated[
        float | None, option("--separation", "X", "Null: class means are ±X. Default: 0.45.")
    ] = None,
    advantages: Annotated[
        list[float] | None,
        option("--advantage", "X", "Null: added to one learner's. Default: 0 to 0.3, six steps."),
    ] = None,
    min_cases: MinCases = None,
    confidence: Confidence = None,
    prune: Annotated[
        bool | None,
        typer.Option("--prune/--no-prune", help="Default: prune, except in ensembles."),
    ] = None,
    gain_ratio: Annotated[
        bool | None,
        typer.Option(
            "--gain-ratio/--plain-gain", help="Default: a ratio for entropy, not for DKM."
        ),
    ] = None,
    dkm_penalty: Annotated[
        float | None,
        option("--dkm-penalty", "X", "Scales the cost of a threshold under DKM. Default: 1."),
    ] = None,
) -> None:
    """Compute what is missing from a study.

    alstab run --runs 5 --sampler random --sampler qbag

    A study can gain datasets, methods, criteria and runs. Its other settings are fixed, and a later
    run uses the stored ones.
    """
    from alstab.api.warehouse import Warehouse

    # Every flag has the name of its argument in Python.
    given = {name: value for name, value in context.params.items() if value not in (None, (), [])}
    summary = Warehouse(given.pop("db", None)).run(progress=True, **given)
    if summary.units and not dry_run:
        say(f"Stored {counted(summary.units, 'unit')} in {summary.seconds:,.0f} s.")
