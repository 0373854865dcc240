"""`alstab query`: its list of subcommands."""

import typer

from alstab.cli.query_comparisons import compare, curve, ranks, scores
from alstab.cli.query_findings import claims, efficiency, intelligibility, rejections, verdicts
from alstab.cli.trees import rules, splits

query = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Print ranks, scores and tests.\n\nalstab query ranks --statistic runstab",
)

query.command()(ranks)
query.command()(scores)
query.command()(curve)
query.command()(compare)
query.command()(intelligibility)
query.command()(efficiency)
query.command()(claims)
query.command()(verdicts)
query.command()(rejections)
query.command()(rules)
query.command()(splits)
