"""`alstab show` and `alstab diff`, and the queries on what trees have in common."""

from typing import Annotated

import typer

from alstab.cli import query_options as shared
from alstab.cli.console import say
from alstab.cli.options import Datasets, Db, Format, StudyName, option
from alstab.cli.output import print_rows
from alstab.cli.query_asking import ask
from alstab.report.tables import tree_tables
from alstab.text import printable

TreeName = Annotated[
    str,
    typer.Argument(
        metavar="TREE",
        help="An id from the view trees, or DATASET/METHOD/CRITERION/RUN/ITERATION. A part that "
        "is left off means the first, and for the iteration the last.",
    ),
]
Iteration = Annotated[int | None, option("--iteration", "N", "Default: each run's last tree.")]


def show(
    tree: TreeName,
    epsilon: shared.Epsilon = None,
    study: StudyName = None,
    db: Db = None,
    format: Format = "table",
) -> None:
    """Print a tree, with how often each of its rules recurs.

    alstab show wdbc/qbag/dkm/1 --epsilon 5
    """
    from alstab.warehouse.queries.tree_names import find_tree, tree_name
    from alstab.warehouse.queries.trees import tree_nodes

    found = ask(db, find_tree, tree, study)
    nodes = ask(db, tree_nodes, found["tree_id"], epsilon or 0.0)
    if format != "table":
        print_rows(nodes, format)
        return
    say(tree_tables.tree_heading(tree_name(found), found), "bold")
    for line in tree_tables.tree_lines(nodes.records):
        print(printable(line).replace("\n", "\\n"))


def diff(
    a: TreeName,
    b: TreeName,
    epsilon: shared.Epsilon = None,
    study: StudyName = None,
    db: Db = None,
    format: Format = "table",
) -> None:
    """Show which rules two trees share, and their region stability.

    alstab diff wdbc/qbag/dkm/1 wdbc/qbag/dkm/2 --epsilon 5
    """
    from alstab.warehouse.queries import trees
    from alstab.warehouse.queries.tree_names import find_tree, tree_name

    first, second = (ask(db, find_tree, tree, study) for tree in (a, b))
    rows = ask(db, trees.diff, first["tree_id"], second["tree_id"], epsilon or 0.0)
    for tree in (first, second) if format == "table" else ():
        say(tree_tables.tree_heading(tree_name(tree), tree))
    print_rows(rows, format, tree_tables.diff_tables)


def rules(
    datasets: Datasets = None,
    methods: shared.Methods = None,
    criterion: shared.Criterion = None,
    epsilon: shared.Epsilon = None,
    min_share: Annotated[
        float,
        option("--min-share", "SHARE", "Of the runs, and two at least. 0 lists all. Default: 0.2."),
    ] = 0.2,
    iteration: Iteration = None,
    study: StudyName = None,
    db: Db = None,
    format: Format = "table",
) -> None:
    """List the rules that recur across runs.

    alstab query rules --dataset wdbc --sampler qbag --epsilon 5
    """
    from alstab.warehouse.queries.rules import rules

    rows = ask(
        db,
        rules,
        epsilon=epsilon or 0.0,
        min_share=min_share,
        iteration=iteration,
        study=study,
        datasets=datasets,
        methods=methods,
        criterion=criterion,
    )
    print_rows(rows, format, tree_tables.rule_tables)


def splits(
    datasets: Datasets = None,
    methods: shared.Methods = None,
    criterion: shared.Criterion = None,
    epsilon: shared.Epsilon = None,
    iteration: Iteration = None,
    study: StudyName = None,
    db: Db = None,
    format: Format = "table",
) -> None:
    """Show how often each attribute and threshold is used.

    alstab query splits --dataset wdbc --sampler qbag --epsilon 5
    """
    from alstab.warehouse.queries.rules import splits

    rows = ask(
        db,
        splits,
        epsilon=epsilon or 0.0,
        iteration=iteration,
        study=study,
        datasets=datasets,
        methods=methods,
        criterion=criterion,
    )
    print_rows(rows, format, tree_tables.split_tables)
