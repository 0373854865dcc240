"""`show` and `diff`: one tree node by node, and two trees region by region.

A tree is either a study's, as a row of the view `trees`, or a version of a model.
"""

import warnings
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, NamedTuple

from duckdb import DuckDBPyConnection

from alstab import checks
from alstab.errors import AlstabError, AlstabWarning
from alstab.flags import REPEATABLE, Flag
from alstab.models import catalogue, queries
from alstab.models.catalogue import StoredVersion
from alstab.queries import rules
from alstab.queries.parameters import Names, OptionalEpsilon, PairEpsilon, StudyName
from alstab.registry import DIALECTS, KINDS
from alstab.storage.sql import Record, Rows, literal, scalar
from alstab.storage.studies import dataset_notes, get_study

_FORMS = ("tree", "rules", "sql", "json")
_DIALECT_HELP = "The database that the SQL is for."
_TABLE_HELP = "Make the SQL a select that scores this table."
_PAIR_HELP = "A model. One alone is set against its version before."
_TREE_HELP = (
    "A model, an id from the view trees, or DATASET/METHOD/LEARNER/RUN/ITERATION. A part that is "
    "left off means the first, and for the iteration the last."
)
_TreeName = Annotated[int | str | None, Flag("", "TREE", _TREE_HELP, str)]


@dataclass(frozen=True)
class OneTree:
    tree: _TreeName = None
    _: KW_ONLY
    model: Annotated[str | None, Flag("--model", "NAME", "A model, in place of TREE.")] = None
    epsilon: OptionalEpsilon = None
    study: StudyName = None


@dataclass(frozen=True, kw_only=True)
class ShowOptions(OneTree):
    as_: Annotated[str, Flag("--as", "", "How to write a model.", choices=_FORMS)] = "tree"
    dialect: Annotated[str | None, Flag("--dialect", "", _DIALECT_HELP, choices=DIALECTS)] = None
    table: Annotated[str | None, Flag("--table", "NAME", _TABLE_HELP)] = None

    def __post_init__(self) -> None:
        checks.choice("form", self.as_, _FORMS)
        if (self.dialect or self.table) and self.as_ != "sql":
            raise AlstabError("--dialect and --table go with --as sql.")


@dataclass(frozen=True)
class TwoTrees:
    a: _TreeName = None
    b: _TreeName = None
    _: KW_ONLY
    model: Annotated[Names, Flag("--model", "NAME", _PAIR_HELP, REPEATABLE)] = None
    epsilon: PairEpsilon = None
    study: StudyName = None


class ShowResult(NamedTuple):
    rows: Rows  # the nodes in preorder, or with `--as rules` the rules
    tree: Record  # its row of the view `trees`, or of `models`
    text: str  # the indented tree, its SQL or its JSON
    epsilon: float = queries.EPSILON  # at which its rules' recurrence was taken


class DiffResult(NamedTuple):
    regions: Rows
    trees: list[Record]  # their rows of the view `trees`, or of `models`
    nodes: list[list[Record]]  # those of each tree, if they were asked for


def show(connection: DuckDBPyConnection, options: ShowOptions) -> ShowResult:
    """Find one tree, and write it in the form that was asked for."""
    [found] = _find(connection, [options.tree], checks.as_list(options.model), options.study, 1)
    if not isinstance(found, StoredVersion):
        if options.as_ != "tree":
            raise AlstabError(f"--as {options.as_} is for a model. Make one with `alstab fit`.")
        epsilon = _epsilon(connection, found, options.epsilon)
        rows = rules.tree_nodes(connection, found["tree_id"], epsilon)
        rows.notes += dataset_notes(connection, [found["dataset"]]).get(found["dataset"], [])
        return ShowResult(rows, found, "\n".join(rules.tree_lines(rows.records)), epsilon)
    rows = queries.nodes(connection, found)
    text = "\n".join(rules.tree_lines(rows.records))
    if options.as_ == "rules":
        rows = queries.rules(connection, found)
    elif options.as_ == "json":
        text = found.load().to_json(is_export=True)
    elif options.as_ == "sql":
        from alstab.models.sql_export import model_sql

        text = model_sql(found.load(), options.dialect, options.table)
    rows.notes += queries.notes(connection, found)
    return ShowResult(rows, queries.figures(connection, found), text)


def diff(
    connection: DuckDBPyConnection, options: TwoTrees, *, with_nodes: bool = False
) -> DiffResult:
    """Find two trees, and list the regions that they share and those in which they differ."""
    models = checks.as_list(options.model)
    pair = _find(connection, [options.a, options.b], models, options.study, 2)
    epsilon = _epsilon(connection, pair[0], options.epsilon)
    if versions := [one for one in pair if isinstance(one, StoredVersion)]:
        return _diff_models(connection, versions, epsilon)
    records = [one for one in pair if not isinstance(one, StoredVersion)]
    a, b = (record["tree_id"] for record in records)
    regions = rules.diff_trees(connection, a, b, epsilon)
    nodes = [rules.tree_nodes(connection, one).records for one in (a, b) if with_nodes]
    return DiffResult(regions, records, nodes)


def _epsilon(
    connection: DuckDBPyConnection, tree: Record | StoredVersion, given: float | None
) -> float:
    """The epsilon that was given, or else the default of the tree's kind of study."""
    if given is not None:
        return given
    if isinstance(tree, StoredVersion):
        return 0.0  # two versions are compared by their rules as printed
    return KINDS[get_study(connection, tree["study"]).kind].epsilon


def _diff_models(
    connection: DuckDBPyConnection, pair: list[StoredVersion], epsilon: float
) -> DiffResult:
    """Compare two versions on the second one's newest batch.

    The first was never measured on those rows, and a reader cannot write to the warehouse. So both
    are measured now, as imported trees in a warehouse in memory.
    """
    from alstab.data.frames import dataset_frame
    from alstab.importing.two_trees import stored_pair
    from alstab.models.estimator import Model
    from alstab.storage.datasets import load_dataset

    batch = load_dataset(connection, pair[1].batches[-1])
    # A cutoff is no part of a region.
    a, b = (Model.of(replace(stored.load(), cutoff=None)) for stored in pair)
    nodes = [queries.nodes(connection, stored).records for stored in pair]
    with stored_pair(a, b, dataset_frame(batch).iloc[:, :-1], as_models=True) as scratch:
        regions = rules.diff_trees(scratch, 1, 2, epsilon)
        for tree_id, own in enumerate(nodes, 1):
            for node, copy in zip(own, rules.tree_nodes(scratch, tree_id).records, strict=True):
                node["region_id"] = copy["region_id"]
    for row in regions.records:
        row.update(tree_a=pair[0].title, tree_b=pair[1].title)
    note = f"The rows are those of {batch.source}, the newest batch of {pair[1].title}."
    figures = [queries.figures(connection, stored) for stored in pair]
    return DiffResult(replace(regions, sql="", notes=[note]), figures, nodes)


def _find(
    connection: DuckDBPyConnection,
    names: list[int | str | None],
    models: list[str],
    study: str | None,
    count: int,
) -> list[Record | StoredVersion]:
    """Find `count` trees, all of studies or all of models."""
    found = [_tree_or_model(connection, name, study) for name in names if name is not None]
    found += [catalogue.find_version(connection, name) for name in models]
    versions = [one for one in found if isinstance(one, StoredVersion)]
    if count == 2 and len(found) == len(versions) == 1 and versions[0].version > 1:
        before = f"{versions[0].model}@{versions[0].version - 1}"
        return [catalogue.find_version(connection, before), *versions]
    if len(found) != count or 0 < len(versions) < count:
        wanted = "two trees, or two models" if count == 2 else "one tree, or one --model"
        raise AlstabError(f"Name {wanted}.")
    return found


def _tree_or_model(
    connection: DuckDBPyConnection, name: int | str, study: str | None
) -> Record | StoredVersion:
    """Find what a name stands for. A study's tree comes first, if it could be either."""
    trees = f"select 1 from trees where dataset = {literal(str(name))} limit 1"
    is_dataset = isinstance(name, str) and scalar(connection, trees)
    if isinstance(name, str) and name.isdecimal():
        if is_dataset:
            note = f"{name} was taken as a tree's id. For the dataset of that name, write {name}/."
            warnings.warn(note, AlstabWarning, stacklevel=4)
    elif not is_dataset and catalogue.bare_name(str(name)) in catalogue.model_names(connection):
        return catalogue.find_version(connection, str(name))
    return rules.find_tree(connection, name, study)
