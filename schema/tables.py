"""The stored tables. Users read the views over them, which alone are public.

A study holds series: one method and criterion on one dataset. A series is computed a run at a
time, and stored_units lists the runs. A model's trees are series too, of the study MODEL_STUDY.

Unique and foreign keys are declared here but not created: on the bulk tables they would triple the
file, and DuckDB cannot migrate foreign keys. `check` verifies them, `remove` cascades along them,
and `merge` matches rows by them.
"""

from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    Column,
    Constraint,
    DateTime,
    Double,
    ForeignKeyConstraint,
    Integer,
    MetaData,
    String,
    Table,
    UniqueConstraint,
)
from sqlalchemy.types import UserDefinedType

metadata = MetaData()


class Bitmap(UserDefinedType[bytes]):
    cache_ok = True

    def get_col_spec(self, **_: object) -> str:
        return "BIT"


def _table(name: str, *parts: Any) -> None:
    Table(name, metadata, *parts)


def _declared(constraint: Constraint) -> Constraint:
    return constraint.ddl_if(callable_=lambda *_, **__: False)


def _unique(columns: str) -> Constraint:
    return _declared(UniqueConstraint(*columns.split()))


def _refers_to(table: str, columns: str, ondelete: str | None = None) -> Constraint:
    targets = [f"{table}.{name}" for name in columns.split()]
    return _declared(ForeignKeyConstraint(columns.split(), targets, ondelete=ondelete))


def _owner(table: str, key: str) -> list[Any]:
    """The column that names a row's owner, with which the row is deleted."""
    return [_required(key, Integer), _refers_to(table, key, "cascade")]


def _of_dataset() -> list[Any]:
    return _owner("stored_datasets", "dataset_id")


def _of_study() -> list[Any]:
    return _owner("stored_studies", "study_id")


def _of_series() -> list[Any]:
    return _owner("stored_series", "series_id")


def _of_run() -> list[Any]:
    return [*_of_series(), _required("run", Integer), _refers_to("stored_units", "series_id run")]


def _of_version() -> list[Any]:
    owner = _refers_to("stored_models", "model version", "cascade")
    return [_required("model", String), _required("version", Integer), owner]


def _key(name: str) -> Column[int]:
    return Column(name, Integer, primary_key=True, autoincrement=False)


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _from_one(name: str) -> Column[int]:
    return Column(name, Integer, server_default="1")


def _count_columns(*, are_predicted: bool) -> list[Column[Any]]:
    return [
        Column("rule", Integer),  # null for rows that meet an unknown value
        Column("predicted", String, nullable=not are_predicted),
        _required("actual", String),
        _required("row_count", Integer),
        Column("unit", Integer),  # the rows' group or period; null if they are independent
        Column("risk", Double),  # as predicted
    ]


def _score_columns() -> list[Any]:
    return [
        *_of_series(),
        _required("statistic", String),
        Column("measure", String),
        Column("epsilon", Double),
        Column("score", Double),
        Column("standard_error", Double),
    ]


_table(
    "stored_facts",  # about the file itself, such as which release wrote its views
    _required("name", String),
    _required("value", String),
)

_table(
    "stored_datasets",
    _key("dataset_id"),
    _required("name", String),
    _required("digest", String),
    _required("target", String),
    _required("classes", ARRAY(String)),
    _required("positive", ARRAY(String)),
    _required("suites", ARRAY(String)),
    _required("source", String),
    _required("row_count", Integer),
    _required("added_at", DateTime),
    Column("group_column", String),
    Column("time_column", String),
    # These are from its examination, and null if it was stored before format 0004.
    Column("notes", ARRAY(String)),
    Column("is_independent", Boolean),  # the user has said that its rows are
    Column("is_chosen", Boolean),  # a sampler chose which rows to label, so they are no sample
    Column("ordered", ARRAY(String)),  # the attributes whose nominal values are in order
    _unique("name"),
)

_table(
    "stored_attributes",
    *_of_dataset(),
    _required("position", Integer),  # from 0
    _required("name", String),
    Column("nominal_values", ARRAY(String)),  # null for a numeric attribute
    Column("minimum", Double),  # of the finite values
    Column("maximum", Double),
    _required("unknown_count", Integer),
    Column("is_date", Boolean, server_default="false"),  # its numbers are days since 1970
    _unique("dataset_id position"),
)

_table(
    "stored_values",
    *_of_dataset(),
    _required("position", Integer),
    _required("example", Integer),
    Column("value", Double),  # a number or a nominal value's index from 0; null if unknown
)

_table(
    "stored_labels",
    *_of_dataset(),
    _required("example", Integer),
    Column("class_code", Integer),  # from 0; null if the row awaits its label
    Column("in_group", String),
    Column("at_time", Double),
    _unique("dataset_id example"),
)

_table(
    "stored_studies",
    _key("study_id"),
    _required("name", String),
    _required("kind", String),  # active, ensembles, resample, null, suggest, trees or scores
    Column("seed", BigInteger),
    _required("settings", String),  # a JSON object, fixed for the life of the study
    _required("methods", ARRAY(String)),  # in the order of display
    _required("criteria", ARRAY(String)),
    _required("runs", Integer),
    _required("package_version", String),
    _required("created_at", DateTime),
    _from_one("splits"),  # how many evaluation splits it is repeated on
    _unique("name"),
)

_table(
    # What the trees of one study are measured on, for one dataset. For a model that is its training
    # rows, counted from 0 through all its batches, and the dataset is the newest batch.
    "stored_splits",
    *_of_study(),
    *_of_dataset(),
    _required("classes", ARRAY(String)),  # as the study sees them; class codes index this
    _required("examples", ARRAY(Integer)),  # the evaluation set; bit i of a bitmap is element i
    _required("actual", ARRAY(Bitmap)),  # their class codes, one bitmap per binary digit
    _required("is_labelled", Bitmap),
    _required("training_examples", ARRAY(Integer)),  # the other rows that the study uses
    _required("spans", ARRAY(Double)),  # by attribute: the range that epsilon is a percentage of
    _from_one("split"),  # for a model, its version
    _unique("study_id dataset_id split"),
    _refers_to("stored_series", "study_id dataset_id split"),
)

_table(
    "stored_series",
    _key("series_id"),
    *_of_study(),
    Column("dataset_id", Integer),  # null in a null study, which draws its own data
    _required("method", String),
    _required("criterion", String),
    _required("planned_runs", Integer),  # it is scored once it has runs 1 to this
    _required("scored_runs", Integer),  # statistics cover runs 1 to this; 0 while unfinished
    _from_one("split"),
    Column("fingerprint", String),  # from format 0002, whose spooled results are known by it
    _unique("study_id dataset_id split method criterion"),
    _refers_to("stored_datasets", "dataset_id", "cascade"),
)

_table(
    "stored_units",
    *_of_series(),
    _required("run", Integer),
    Column("label", String),  # what the run stands for, such as a site or an imported tree's name
    _required("package_version", String),
    _required("seconds", Double),
    _required("stored_at", DateTime),
    _unique("series_id run"),
)

_table(
    "stored_methods",  # what made a study's results
    *_of_study(),
    _required("kind", String),  # sampler, learner, classifier, ensemble or perturbation
    _required("method", String),
    Column("source", String),  # null if it is the user's own, from before format 0003
    Column("parameters", String),  # a JSON object
    Column("code_digest", String),
    Column("git_commit", String),
    Column("packages", String),  # a JSON object
    Column("call", String),  # what makes it on the command line
    Column("max_classes", Integer),
    # Of the user's files alone, or empty if `source` is in none. Null from before format 0004.
    Column("source_digest", String),
    _unique("study_id kind method"),
)

_table(
    "stored_timings",  # of an active study's runs, in CPU seconds
    *_of_run(),
    _required("choosing", Double),
    _required("training", Double),
    _unique("series_id run"),
)

_table(
    "stored_chances",  # of a classifier in an active study, for the evaluation examples
    *_of_run(),
    _required("iteration", Integer),
    _required("chances", ARRAY(Double)),  # one for each class; of two classes, for the second
    _unique("series_id run iteration"),
)

_table(
    "stored_failures",
    *_of_series(),
    _required("run", Integer),
    _required("cause", String),
    _required("failed_at", DateTime),
    Column("traceback", String),
    _unique("series_id run"),
)

_table(
    "stored_trees",
    *_of_run(),
    _required("tree_id", BigInteger),
    _required("iteration", Integer),
    _required("labelled", Integer),
    _required("added_examples", ARRAY(Integer)),  # since the run's previous tree
    _required("region_ids", ARRAY(BigInteger)),  # the leaves, left to right
    # The nodes in preorder: a position, -1 for a leaf, -2 for a value that has no branch.
    _required("node_attributes", ARRAY(Integer)),
    _required("node_thresholds", ARRAY(Double)),  # or the value's index at an =/!= test
    _required("predicted", ARRAY(Bitmap)),  # laid out like stored_splits.actual
    Column("unrouted", Bitmap),  # examples that meet an unknown value; null if there are none
    # By node, or null: the branch for unknown values, and then the values of its set.
    Column("node_sides", ARRAY(Integer, dimensions=2)),
    Column("is_ranking", Boolean),  # it ranks rows by risk, and its regions have the class -1
    _unique("tree_id"),
    _unique("series_id run iteration"),
)

_table(
    "stored_regions",  # shared by the trees of one run
    *_of_run(),
    _required("region_id", BigInteger),
    _required("class_code", Integer),
    # One element per test, sorted by attribute and outcome.
    _required("attributes", ARRAY(Integer)),
    # -2 for >, -1 for <=, a nominal value's index for =, and -3 less that index for !=.
    # trees/conditions.py has those for sets and for unknown values.
    _required("outcomes", ARRAY(Integer)),
    _required("thresholds", ARRAY(Double)),  # null at nominal tests
    _required("support", Integer),
    # The evaluation examples inside, in one of two forms: bitmaps alone grow as leaves x rows.
    Column("cover", Bitmap),
    _required("members", ARRAY(Integer)),  # if no cover: indexes from 0 into the evaluation set
    _unique("region_id"),
)

_table(
    "stored_folds",  # of an ensemble study, where each run is one fold
    *_of_run(),
    _required("scheme", String),  # 10-fold, 5x2 or forward
    _required("repetition", Integer),
    _required("fold", Integer),
    _required("examples", ARRAY(Integer)),  # those held out
    _required("predicted", ARRAY(Integer)),  # codes into stored_datasets.classes
    # Example after example, one for each of those classes. Null if the method gives none.
    Column("probabilities", ARRAY(Double)),
    Column("are_scores", Boolean),  # they only rank the examples, as a decision function does
    _unique("series_id run"),
)

_table(
    "stored_documents",  # the tree of a round of `suggest`, as JSON, with all that it predicts by
    *_of_run(),
    _required("document", String),
    _unique("series_id run"),
)

_table(
    # Of a round of `suggest`: the tree that `fit` would keep, if it is another.
    "stored_kept_trees",
    *_of_run(),
    _required("document", String),
    _required("leaves", Integer),
    Column("prevstab", Double),  # against the last round's, at epsilon 5
    Column("kappa", Double),
    _unique("series_id run"),
)

_table(
    "stored_trial_folds",  # of a null study, where each run is one trial
    *_of_run(),
    _required("advantage", Double),  # learner A's; 0 is the true null
    _required("scheme", String),
    _required("repetition", Integer),
    _required("fold", Integer),
    _required("tested", Integer),
    _required("errors_a", Integer),
    _required("errors_b", Integer),
    _unique("series_id run advantage scheme repetition fold"),
)

_table(
    "stored_imported_scores",
    *_of_study(),
    _required("dataset", String),
    _required("method", String),
    Column("repetition", Integer),  # null, like fold, for one score per dataset and method
    Column("fold", Integer),
    Column("score", Double),  # null for an empty cell
    _required("higher_is_better", Boolean),
    _unique("study_id dataset method repetition fold"),
)

_table(
    "stored_typed_labels",  # those that `suggest --labels` took, which the user's table lacks
    *_of_study(),
    _required("row_number", BigInteger),
    _required("cells", String),  # a JSON object by column, to know the row if it has moved
    _required("label", String),
    _unique("study_id row_number cells"),
)

_table(
    "stored_picks",  # the rows that `suggest` chose, other than at random
    *_of_study(),
    _required("batch", Integer),  # from 1, in the order of asking
    _required("cells", String),  # a JSON object by column
    _required("share", Double),  # of the table's rows that have just those cells
    _unique("study_id cells"),
)

_table(
    "stored_models",
    _required("model", String),
    _required("version", Integer),
    _required("learner", String),
    _required("settings", String),  # a JSON object, with the seed
    _required("batches", ARRAY(String)),  # the datasets that it learnt from; the last is new in it
    _required("classes", ARRAY(String)),
    Column("positive", String),  # the class that recall and precision are of
    _required("document", String),  # what `show --as json` prints
    _required("fold_trees", ARRAY(String)),  # its fold models, for the next update
    _required("package_version", String),
    _required("created_at", DateTime),
    # Rows whose label a later batch corrected, counted from 0 through all batches so far.
    Column("withdrawn", ARRAY(Integer)),
    Column("profile", String),  # JSON: the ranges of its columns, and which had unknown values
    Column("grown_in", Integer),  # the earlier version whose trees it shares, if it does
    _unique("model version"),
)

_table(
    "stored_model_rules",
    *_of_version(),
    _required("rule", Integer),
    _required("leaf", Integer),  # from 1: its place in the region_ids of the version's tree
    # These are null in a version from before format 0003.
    Column("decided", Integer),  # the class that the rule gives
    Column("risk", Double),
    Column("reach", Double),  # the share of the training rows that have this risk or more
    _unique("model version rule"),
)

_table(
    "stored_model_indicators",  # facts of the training rows, against which drift is measured
    *_of_version(),
    _required("kind", String),  # unknown, unseen, unusual or extreme of a column; or rule
    _required("subject", String),  # the column's name, or the rule's number
    _required("row_count", BigInteger),
    _required("hits", BigInteger),  # the rows of which it holds
    # Sums over the groups or periods, of which one has n rows and h hits.
    _required("cluster_count", BigInteger),
    _required("sum_nn", Double),
    _required("sum_nh", Double),
    _required("sum_hh", Double),
    _unique("model version kind subject"),
)

_table(
    "stored_model_baselines",  # counts of what other classifiers predict for the same folds
    *_of_version(),
    _required("baseline", String),
    _required("predicted", String),
    _required("actual", String),
    Column("risk", Double),
    _required("row_count", Integer),
)

_table(
    "stored_model_trials",  # counts of the out-of-fold predictions for its training rows
    *_of_version(),
    # The fold model's training rows in the leaf that they reach, and how many have its class.
    _required("leaf_rows", Integer),
    _required("leaf_hits", Integer),
    *_count_columns(are_predicted=False),  # none predicts the earliest rows of a timed table
    # The least `reach` at which they are flagged, if the fold model flags that share of its rows.
    Column("place", Double),
)

_table(
    "stored_model_evaluations",  # later rows, predicted by the model itself
    *_of_version(),
    _required("digest", String),  # of those rows
    _required("source", String),
    _required("evaluated_at", DateTime),
    *_count_columns(are_predicted=True),
    Column("period", String),  # under --every
    Column("at_margin", Double),
    Column("at_level", Double),
    Column("learnt", Integer),  # how many of its rows the model had learnt; 0 from format 0004
    Column("last_time", Double),  # of the evaluation's rows, under --time
    # Under --every, a hash of each of these rows, so that a period can gain its later ones.
    Column("row_keys", ARRAY(BigInteger)),
    # A test that marks where new misses of a class lie, and whether these rows pass it.
    Column("cause", String),
    Column("cause_class", String),
    Column("has_cause", Boolean),
)

_table(
    "stored_outputs",  # the files that alstab wrote for people to edit, which it may write again
    _required("digest", String),
)

# The caches. SQL fills them from the tables above, and `alstab check` recomputes them.

_table(
    "cached_curves",
    *_score_columns(),
    _required("iteration", Integer),
    _required("labelled", Integer),
    _unique("series_id statistic measure epsilon iteration"),
)

_table(
    "cached_overlaps",  # of an active study's series, from their second iteration
    *_of_series(),
    _required("iteration", Integer),
    _required("labelled", Integer),
    _required("score", Double),
    _unique("series_id iteration"),
)

_table(
    "cached_model_checks",  # the rows of the macro _checks
    *_of_version(),
    _required("digest", String),
    _required("rule", Integer),  # 0 for the whole model
    _required("row_count", BigInteger),
    Column("accuracy", Double),
    Column("risk", Double),
    _required("verdict", String),
    # These are for a whole model that is weaker for the rows of a class that it now misses.
    Column("missed_class", String),
    Column("missed_then", Double),
    Column("missed_now", Double),
    Column("cause", String),
    Column("cause_cases", Double),
    Column("cause_rows", Double),
)

_table("cached_scores", *_score_columns(), _unique("series_id statistic measure epsilon"))

_table(
    "cached_fold_scores",
    *_of_series(),
    _required("scheme", String),
    _required("repetition", Integer),
    _required("fold", Integer),
    _required("statistic", String),
    Column("score", Double),
    Column("tested", Integer),  # the rows held out; given for the statistic error alone
    _unique("series_id scheme repetition fold statistic"),
)
