"""The stored tables. Users read the views over them, which alone are public.

A study holds series: one method and criterion on one dataset. A series is computed a run at a
time, and one run is a unit of work. Only the small tables have keys: on the bulk ones they
triple the file. There are no foreign keys, which DuckDB cannot migrate; `alstab check` stands in.
"""

from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    Integer,
    MetaData,
    String,
    Table,
)
from sqlalchemy.dialects.postgresql import BIT

metadata = MetaData()


def _key(name: str) -> Column[int]:
    return Column(name, Integer, primary_key=True, autoincrement=False)


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _from_one(name: str) -> Column[int]:
    return Column(name, Integer, server_default="1")


def _version_columns() -> list[Column[Any]]:
    return [_required("model", String), _required("version", Integer)]


def _count_columns(*, are_predicted: bool) -> list[Column[Any]]:
    return [
        Column("rule", Integer),  # null for rows that meet an unknown value
        Column("predicted", String, nullable=not are_predicted),
        _required("actual", String),
        _required("row_count", Integer),
        Column("unit", Integer),  # the rows' group or period; null if they are independent
        Column("risk", Double),  # as predicted
    ]


def _score_columns() -> list[Column[Any]]:
    return [
        _required("series_id", Integer),
        _required("statistic", String),
        Column("measure", String),
        Column("epsilon", Double),
        Column("score", Double),
        Column("standard_error", Double),
    ]


Table(
    "stored_facts",  # about the file itself, such as which release wrote its views
    metadata,
    _required("name", String),
    _required("value", String),
)

Table(
    "stored_datasets",
    metadata,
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
)

Table(
    "stored_attributes",
    metadata,
    _required("dataset_id", Integer),
    _required("position", Integer),  # from 0
    _required("name", String),
    Column("nominal_values", ARRAY(String)),  # null for a numeric attribute
    Column("minimum", Double),  # of the finite values
    Column("maximum", Double),
    _required("unknown_count", Integer),
    Column("is_date", Boolean, server_default="false"),  # its numbers are days since 1970
)

Table(
    "stored_values",
    metadata,
    _required("dataset_id", Integer),
    _required("position", Integer),
    _required("example", Integer),
    Column("value", Double),  # a number or a nominal value's index from 0; null if unknown
)

Table(
    "stored_labels",
    metadata,
    _required("dataset_id", Integer),
    _required("example", Integer),
    Column("class_code", Integer),  # from 0; null if the row awaits its label
    Column("in_group", String),
    Column("at_time", Double),
)

Table(
    "stored_studies",
    metadata,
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
)

Table(
    "stored_splits",  # what the trees of one study are measured on, for one dataset
    metadata,
    _required("study_id", Integer),
    _required("dataset_id", Integer),
    _required("classes", ARRAY(String)),  # as the study sees them; class codes index this
    _required("examples", ARRAY(Integer)),  # the evaluation set; bit i of a bitmap is element i
    _required("actual", ARRAY(BIT)),  # their class codes, one bitmap per binary digit
    _required("is_labelled", BIT),
    _required("training_examples", ARRAY(Integer)),  # the other rows that the study uses
    _required("spans", ARRAY(Double)),  # by attribute: the range that epsilon is a percentage of
    _from_one("split"),
)

Table(
    "stored_series",
    metadata,
    _key("series_id"),
    _required("study_id", Integer),
    Column("dataset_id", Integer),  # null in a null study, which draws its own data
    _required("method", String),
    _required("criterion", String),
    _required("planned_runs", Integer),  # it is scored once it has runs 1 to this
    _required("scored_runs", Integer),  # statistics cover runs 1 to this; 0 while unfinished
    _from_one("split"),
    Column("fingerprint", String),  # from format 0002, whose spooled results are known by it
)

Table(
    "stored_units",
    metadata,
    _required("series_id", Integer),
    _required("run", Integer),
    Column("label", String),  # what the run stands for, such as a site or an imported tree's name
    _required("package_version", String),
    _required("seconds", Double),
    _required("stored_at", DateTime),
)

Table(
    "stored_methods",  # what made a study's results
    metadata,
    _required("study_id", Integer),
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
)

Table(
    "stored_timings",  # of an active study's units, in CPU seconds
    metadata,
    _required("series_id", Integer),
    _required("run", Integer),
    _required("choosing", Double),
    _required("training", Double),
)

Table(
    "stored_chances",  # of a classifier in an active study, for the evaluation examples
    metadata,
    _required("series_id", Integer),
    _required("run", Integer),
    _required("iteration", Integer),
    _required("chances", ARRAY(Double)),  # one for each class; of two classes, for the second
)

Table(
    "stored_failures",
    metadata,
    _required("series_id", Integer),
    _required("run", Integer),
    _required("cause", String),
    _required("failed_at", DateTime),
    Column("traceback", String),
)

Table(
    "stored_trees",
    metadata,
    _required("series_id", Integer),
    _required("run", Integer),
    _required("tree_id", BigInteger),
    _required("iteration", Integer),
    _required("labelled", Integer),
    _required("added_examples", ARRAY(Integer)),  # since the run's previous tree
    _required("region_ids", ARRAY(BigInteger)),  # the leaves, left to right
    # The nodes in preorder: a position, -1 for a leaf, -2 for a value that has no branch.
    _required("node_attributes", ARRAY(Integer)),
    _required("node_thresholds", ARRAY(Double)),  # or the value's index at an =/!= test
    _required("predicted", ARRAY(BIT)),  # laid out like stored_splits.actual
    Column("unrouted", BIT),  # examples that meet an unknown value; null if there are none
    # By node, or null: the branch for unknown values, and then the values of its set.
    Column("node_sides", ARRAY(Integer, dimensions=2)),
    Column("is_ranking", Boolean),  # it ranks rows by risk, and its regions have the class -1
)

Table(
    "stored_regions",  # shared by the trees of one run
    metadata,
    _required("series_id", Integer),
    _required("run", Integer),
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
    Column("cover", BIT),
    _required("members", ARRAY(Integer)),  # if no cover: indexes from 0 into the evaluation set
)

Table(
    "stored_folds",  # of an ensemble study, where each run is one fold
    metadata,
    _required("series_id", Integer),
    _required("run", Integer),
    _required("scheme", String),  # 10-fold, 5x2 or forward
    _required("repetition", Integer),
    _required("fold", Integer),
    _required("examples", ARRAY(Integer)),  # those held out
    _required("predicted", ARRAY(Integer)),  # codes into stored_datasets.classes
    # Example after example, one for each of those classes. Null if the method gives none.
    Column("probabilities", ARRAY(Double)),
    Column("are_scores", Boolean),  # they only rank the examples, as a decision function does
)

Table(
    "stored_documents",  # the tree of a round of `suggest`, as JSON, with all that it predicts by
    metadata,
    _required("series_id", Integer),
    _required("run", Integer),
    _required("document", String),
)

Table(
    # Of a round of `suggest`: the tree that `fit` would keep, if it is another.
    "stored_kept_trees",
    metadata,
    _required("series_id", Integer),
    _required("run", Integer),
    _required("document", String),
    _required("leaves", Integer),
    Column("prevstab", Double),  # against the last round's, at epsilon 5
    Column("kappa", Double),
)

Table(
    "stored_trial_folds",  # of a null study, where each run is one trial
    metadata,
    _required("series_id", Integer),
    _required("run", Integer),
    _required("advantage", Double),  # learner A's; 0 is the true null
    _required("scheme", String),
    _required("repetition", Integer),
    _required("fold", Integer),
    _required("tested", Integer),
    _required("errors_a", Integer),
    _required("errors_b", Integer),
)

Table(
    "stored_imported_scores",
    metadata,
    _required("study_id", Integer),
    _required("dataset", String),
    _required("method", String),
    Column("repetition", Integer),  # null, like fold, for one score per dataset and method
    Column("fold", Integer),
    Column("score", Double),  # null for an empty cell
    _required("higher_is_better", Boolean),
)

Table(
    "stored_typed_labels",  # those that `suggest --labels` took, which the user's table lacks
    metadata,
    _required("study_id", Integer),
    _required("row_number", BigInteger),
    _required("cells", String),  # a JSON object by column, to know the row if it has moved
    _required("label", String),
)

Table(
    "stored_picks",  # the rows that `suggest` chose, other than at random
    metadata,
    _required("study_id", Integer),
    _required("batch", Integer),  # from 1, in the order of asking
    _required("cells", String),  # a JSON object by column
    _required("share", Double),  # of the table's rows that have just those cells
)

Table(
    "stored_models",
    metadata,
    *_version_columns(),
    _required("learner", String),
    _required("settings", String),  # a JSON object, with the seed
    _required("batches", ARRAY(String)),  # the datasets that it learnt from; the last is new in it
    _required("classes", ARRAY(String)),
    Column("positive", String),  # the class that recall and precision are of
    _required("spans", ARRAY(Double)),  # as in stored_splits
    _required("document", String),  # what `show --as json` prints
    _required("fold_trees", ARRAY(String)),  # its twins that each lack a fold, for the next update
    _required("package_version", String),
    _required("created_at", DateTime),
    # Rows whose label a later batch corrected, counted from 0 through all batches so far.
    Column("withdrawn", ARRAY(Integer)),
    Column("profile", String),  # JSON: what its rows were like, against which drift is measured
)

Table(
    "stored_model_regions",
    metadata,
    *_version_columns(),
    _required("resample", Integer),  # 0 for the model's own tree, then trees on bootstraps
    Column("rule", Integer),  # null but in its own tree
    _required("class_code", Integer),
    _required("attributes", ARRAY(Integer)),  # as in stored_regions
    _required("outcomes", ARRAY(Integer)),
    _required("thresholds", ARRAY(Double)),
    # These are of its own tree alone, and null in a version from before format 0003.
    Column("decided", Integer),  # the class that the rule gives
    Column("risk", Double),
    Column("reach", Double),  # the share of the training rows that have this risk or more
)

Table(
    "stored_model_trials",  # the training rows, each predicted by the twin that never saw it
    metadata,
    *_version_columns(),
    # The twin's own training rows in the leaf that they reach, and how many have its class.
    _required("leaf_rows", Integer),
    _required("leaf_hits", Integer),
    *_count_columns(are_predicted=False),  # no twin predicts the earliest rows of a timed table
    # The least `reach` at which they are flagged, if the twin flags that share of its own rows.
    Column("place", Double),
)

Table(
    "stored_model_evaluations",  # later rows, predicted by the model itself
    metadata,
    *_version_columns(),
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

Table(
    "stored_outputs",  # the files that alstab wrote for people to edit, which it may write again
    metadata,
    _required("digest", String),
)

# The caches. SQL fills them from the tables above, and `alstab check` recomputes them.

Table(
    "cached_curves",
    metadata,
    *_score_columns(),
    _required("iteration", Integer),
    _required("labelled", Integer),
)

Table(
    "cached_model_checks",  # the rows of the macro _checks
    metadata,
    *_version_columns(),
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

Table("cached_scores", metadata, *_score_columns())

Table(
    "cached_fold_errors",
    metadata,
    _required("series_id", Integer),
    _required("scheme", String),
    _required("repetition", Integer),
    _required("fold", Integer),
    _required("tested", Integer),
    _required("errors", Integer),
)

Table(
    "cached_fold_scores",  # the statistics other than error
    metadata,
    _required("series_id", Integer),
    _required("scheme", String),
    _required("repetition", Integer),
    _required("fold", Integer),
    _required("statistic", String),
    Column("score", Double),
)
