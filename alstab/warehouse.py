"""The public class `Warehouse`. Each method declares its options, and calls what does the work.

It imports that code only when it is called, so that help and queries start quickly.
"""

import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from alstab.data.options import Loading, Reading, Source, Timeout
from alstab.flags import Flag, flatten_options
from alstab.importing.options import TreeImport
from alstab.learners.settings import Settings
from alstab.models.catalogue import find_version
from alstab.models.options import (
    EvaluateOptions,
    FitOptions,
    NewRows,
    PredictOptions,
    UpdateOptions,
    VersionName,
)
from alstab.models.queries import classes, cutoffs, drivers, history
from alstab.models.tables import class_tables, cutoff_tables, history_tables
from alstab.options import Jobs, Place, Replace, TableFile
from alstab.queries.claims import claim_tables, claims
from alstab.queries.ranks import compare, compare_tables, rank_tables, ranks
from alstab.queries.rules import driver_tables, rule_tables, rules, split_tables, splits
from alstab.queries.scores import (
    curve,
    curve_tables,
    efficiency,
    efficiency_tables,
    intelligibility,
    intelligibility_tables,
    score_tables,
    scores,
)
from alstab.queries.user_sql import run_user_sql
from alstab.queries.verdicts import rejection_tables, rejections, verdict_tables, verdicts
from alstab.report.api import Reporting
from alstab.storage.output_files import REPORT_ENDINGS, OutputFile
from alstab.storage.sql import Frame, Rows, annotated
from alstab.storage.store import Store
from alstab.studies.options import (
    Request,
    ScoreFile,
    ScoreOptions,
    StabilityOptions,
    SuggestOptions,
    SuiteFolder,
    SuiteMembers,
)
from alstab.tables import Layout
from alstab.terminal import say
from alstab.upkeep.options import ExportOptions, RemoveOptions

if TYPE_CHECKING:
    from alstab.models.estimator import Model
    from alstab.studies.execution import RunSummary
    from alstab.studies.stability import StabilityResult


class Query(NamedTuple):
    """A function from a connection and keywords to rows, and one from those rows to a layout."""

    run: Callable[..., Rows]
    layout_for: Callable[[Any], Layout]


# Each method that `_query_method` makes adds its query here, and so gets an `alstab query` too.
QUERIES: dict[str, Query] = {}


def _query_method(
    run: Callable[..., Rows], layout_for: Callable[[Any], Layout]
) -> Callable[..., Frame]:
    """Make a method that returns a query's rows as a DataFrame, with its options as keywords."""
    query = QUERIES[run.__name__] = Query(flatten_options(run), layout_for)

    @wraps(run)
    def method(self: "Warehouse", /, *arguments: Any, **options: Any) -> Frame:
        with self.store.read() as connection:
            rows = query.run(connection, *arguments, **options)
        return rows.to_frame(sql=rows.sql)

    first, *others = inspect.signature(query.run).parameters.values()
    parameters = [first.replace(name="self", annotation=first.empty), *others]
    vars(method)["__signature__"] = inspect.Signature(parameters, return_annotation=Frame)
    return method


class Warehouse(Reporting):
    """A results warehouse. Whatever the command line does, its methods can.

    `path` defaults to `$ALSTAB_DB`, else `alstab.duckdb`. The file is created by the first method
    that adds something, and is open only during a call, so there is nothing to close.

    Most methods return a DataFrame. Where a table was read, its `attrs["summary"]` says how, and
    `attrs["findings"]` puts the figures in words.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.store = Store(path)

    @property
    def path(self) -> Path:
        return self.store.path

    def __repr__(self) -> str:
        return f"Warehouse({str(self.path)!r})"

    # Inputs

    @flatten_options
    def add(self, *sources: Source, loading: Loading, replace: Replace = False) -> Frame:
        """Examine and store datasets: files, built-in names, `openml:ID`, or tables in memory.

        Returns a row for each, whose `outcome` is added, unchanged, updated or replaced.
        `attrs["summary"]` says, by dataset, what was understood. If one fails, none is stored.
        """
        from alstab.studies.add import add

        added = add(self.store, sources, loading, replace)
        return added.rows.to_frame(summary=added.summary)

    def add_suite(
        self,
        suite: str,
        folder: SuiteFolder = None,
        *,
        only: SuiteMembers = (),
        replace: Replace = False,
        timeout: Timeout = None,
    ) -> Frame:
        """Store the datasets of `dwyer-holte` or `ensembles`, from a folder or else from OpenML."""
        from alstab.data.suites import load_suite
        from alstab.studies.add import add_loaded

        added = add_loaded(self.store, load_suite(suite, folder, only, timeout), replace)
        return added.rows.to_frame(summary=added.summary)

    def dataset(self, name: str) -> Frame:
        """Return a stored dataset, with its target last. Nominal columns are categoricals."""
        from alstab.data.frames import dataset_frame
        from alstab.storage.datasets import load_dataset

        with self.store.read() as connection:
            return dataset_frame(load_dataset(connection, name))

    @flatten_options
    def import_scores(
        self, source: ScoreFile, options: ScoreOptions, *, higher_is_better: bool, reading: Reading
    ) -> Frame:
        """Store a wide or long table of scores, or per-fold results, as a study.

        A column's role is guessed unless a `*_column` names it; datasets and methods may take
        several columns. `metric` is what tables will call the scores, such as "accuracy".
        Returns one row, whose `outcome` is added, unchanged or replaced.
        """
        from alstab.studies.add import import_scores

        added = import_scores(self.store, source, options, reading, higher_is_better)
        return added.rows.to_frame(summary=added.summary)

    @flatten_options
    def import_trees(
        self, trees: Any = None, X: Any = None, y: Any = None, *, options: TreeImport
    ) -> Frame:
        """Store trees from elsewhere as the runs of one method. Returns their rows of `trees`.

        A tree is a file, nested dictionaries or a fitted estimator. Give a list of them, a list
        of lists for runs and iterations, a mapping that labels them, or a forest. With `X` and
        `y`, those rows are stored as `dataset`, which must otherwise be there already.
        """
        from alstab.importing.import_trees import import_trees

        done = import_trees(self.store, trees, X, y, options)
        return done.trees.to_frame(summary=done.summary)

    # Studies

    def demo(
        self,
        *,
        runs: Annotated[int, Flag("--runs", "N", "Dwyer & Holte have 25.")] = 5,
        jobs: Jobs = None,
        progress: bool = False,
    ) -> "RunSummary":
        """Add six built-in datasets and run the active study on them, with no network."""
        from alstab.studies.add import add_demo_datasets

        datasets = add_demo_datasets(self.store)
        return self.run(datasets=datasets, runs=runs, jobs=jobs, progress=progress)

    @flatten_options
    def run(
        self,
        request: Request,
        *,
        jobs: Jobs = None,
        scheduler: Annotated[
            str | None, Flag("--scheduler", "ADDRESS", "Compute on this Dask cluster.")
        ] = None,
        wait: Annotated[
            float, Flag("--wait", "SECONDS", "How long to wait for a warehouse that is in use.")
        ] = 60.0,
        dry_run: Annotated[
            bool, Flag("--dry-run", "", "State the job and what it replaces, and stop.")
        ] = False,
        progress: bool = False,
        **settings: Any,
    ) -> "RunSummary":
        """Compute what is missing from a study, as `alstab run` does.

        A method is a text as on the command line, an object or {name: either}. `settings` are the
        command's other flags, such as `max_batch=200`. If any run fails, AlstabError is raised
        once the rest are stored.
        """
        from alstab.studies.execution import make_listener, run

        with make_listener(progress, dry_run) as progress_listener:
            return run(
                self.store,
                replace(request, settings=settings),
                progress_listener,
                jobs=jobs,
                scheduler=scheduler,
                wait=wait,
                dry_run=dry_run,
            )

    @flatten_options
    def stability(
        self,
        source: TableFile,
        loading: Loading,
        *,
        options: StabilityOptions,
        progress: bool = False,
        **settings: Any,
    ) -> Frame:
        """Store a table, grow trees on perturbed samples of it, and say how alike they are.

        Returns a row for each learner. `attrs["findings"]` puts them in words, `attrs["best"]`
        names the one that did best, and `attrs["summary"]` says what was read. `settings` are
        those of a resample study, such as `balance=True`.
        """
        done = self._measure_stability(source, loading, options, settings, progress)
        return done.learners.to_frame(
            findings=done.findings,
            best=done.best["criterion"],
            summary={done.best["dataset"]: done.summary},
            target=done.target,
        )

    def _measure_stability(
        self,
        source: TableFile,
        loading: Loading,
        options: StabilityOptions,
        settings: Mapping[str, Any],
        progress: bool,
    ) -> "StabilityResult":
        """Run the study, and then write any report on it."""
        from alstab.studies.stability import measure_stability

        if options.report is not None:  # refuse a bad path before the work
            OutputFile(self.store, options.report, REPORT_ENDINGS)
        done = measure_stability(self.store, source, loading, options, settings, progress)
        if options.report is not None:
            study, name = done.best["study"], done.best["dataset"]
            title = f"How stable are the trees on {name}?"
            self.report(
                options.report, study=study, datasets=name, epsilon=options.epsilon, title=title
            )
        return done

    @flatten_options
    def suggest(
        self,
        source: TableFile,
        loading: Loading,
        *,
        options: SuggestOptions,
        progress: bool = False,
        **settings: Any,
    ) -> Frame:
        """Choose the rows to label next, of those whose target is empty, most wanted first.

        Each has its `row` number, its `score` and its own columns. The round's tree is stored:
        `attrs["rounds"]` has each round's PrevStab, and `attrs["findings"]` puts it in words.
        `labels` are earlier batches with their targets filled in, and are remembered. `settings`
        are those of the learner, and `committee`.
        """
        from alstab.studies.suggest import suggest

        done = suggest(self.store, source, loading, options, settings, say if progress else None)
        return annotated(
            done.rows,
            done.notes,
            summary={done.table: done.summary},
            target=done.target,
            typed_labels=done.typed_labels,
            rounds=done.rounds,
            findings=done.findings,
        )

    # Models

    @flatten_options
    def fit(
        self,
        source: TableFile,
        loading: Loading,
        *,
        options: FitOptions,
        settings: Settings,
        progress: bool = False,
    ) -> Frame:
        """Grow version 1 of a model on all labelled rows. Those with an empty target are its pool.

        Returns its rows of the view `model_rules`; `attrs["metrics"]` is its row of `models`, and
        `attrs["drivers"]` lists its rows of `drivers`.
        """
        from alstab.models.fit import fit

        done = fit(self.store, source, loading, options, settings, say if progress else None)
        return done.rules.to_frame(
            metrics=done.metrics, summary=done.summary, findings=done.findings, drivers=done.drivers
        )

    @flatten_options
    def predict(
        self, name: VersionName, source: TableFile, *, options: PredictOptions, reading: Reading
    ) -> Frame:
        """Score a table with a model.

        Returns each row's own cells, then its `predicted` class, that class's `probability`, its
        `rule` and, with a positive class, its `risk`. A row that meets an unknown value has no one
        rule. `attrs["drift"]` lists how the rows differ from those in fitting.
        """
        from alstab.models.predict import predict

        done = predict(self.store, name, source, reading, options)
        return annotated(
            done.rows,
            done.notes,
            summary=done.summary,
            model=done.model,
            drift=done.drift,
            flagged=done.flagged,
        )

    @flatten_options
    def evaluate(
        self, name: VersionName, source: TableFile, *, options: EvaluateOptions, reading: Reading
    ) -> Frame:
        """Try a model on labelled rows that it has not learnt. Returns each rule's verdict.

        `attrs["metrics"]` has the model's figures now, and `attrs["then"]` those from fitting.
        With `every` the rows are for each period, as are `attrs["evaluations"]`.
        `attrs["is_weaker"]` says whether the model or a rule is weaker in any.
        """
        from alstab.models.evaluate import evaluate

        done = evaluate(self.store, name, source, reading, options)
        return done.rules.to_frame(
            metrics=done.evaluations[-1],
            then=done.model,
            evaluations=done.evaluations,
            is_weaker=done.is_weaker,
            summary=done.summary,
            findings=done.findings,
        )

    @flatten_options
    def update(
        self,
        name: VersionName,
        source: NewRows = None,
        *,
        options: UpdateOptions,
        reading: Reading,
        progress: bool = False,
    ) -> Frame:
        """Make a model's next version, which changes only the rules that the rows speak against.

        Returns a row for each rule, whose `change` is kept, added or dropped. If the model is
        weaker on the new rows, it raises AlstabError unless a `window` says which batches count.
        """
        from alstab.models.update import update

        done = update(self.store, name, source, reading, options, say if progress else None)
        return done.rules.to_frame(
            metrics=done.metrics, summary=done.summary, findings=done.findings
        )

    def model(self, name: str) -> "Model":
        """Return a version of a model as a fitted scikit-learn classifier."""
        from alstab.models.estimator import Model

        with self.store.read() as connection:
            return Model.of(find_version(connection, name).load())

    # Queries

    def sql(
        self,
        query: str | None = None,
        *,
        params: Mapping[str, Any] | None = None,
        tables: Mapping[str, Source] | None = None,
        save: str | None = None,
        describe: str | None = None,
        replace: bool = False,
    ) -> Frame:
        """Run read-only SQL, such as `from ranks`. It can see no file but the warehouse.

        `params` fill in each `$name`, and `tables` are files or frames, by name. `save` keeps the
        query as a view, and with `replace` in place of another. With no query it lists the views
        and macros, or `describe`s a view.
        """
        with run_user_sql(
            self.store, query, params or {}, tables or {}, save, describe, replace
        ) as result:
            return result.df()

    ranks = _query_method(ranks, lambda _: rank_tables)
    scores = _query_method(
        scores, lambda rows: partial(score_tables, decimals=rows.selection.decimals)
    )
    curve = _query_method(curve, lambda _: curve_tables)
    compare = _query_method(compare, lambda _: compare_tables)
    intelligibility = _query_method(intelligibility, lambda _: intelligibility_tables)
    efficiency = _query_method(efficiency, lambda _: efficiency_tables)
    claims = _query_method(claims, lambda _: claim_tables)
    verdicts = _query_method(verdicts, lambda _: verdict_tables)
    rejections = _query_method(rejections, lambda _: rejection_tables)
    rules = _query_method(rules, lambda _: rule_tables)
    splits = _query_method(splits, lambda _: split_tables)
    drivers = _query_method(drivers, lambda _: driver_tables)
    cutoffs = _query_method(cutoffs, lambda _: cutoff_tables)
    history = _query_method(
        history,
        lambda rows: partial(history_tables, model=rows.model, evaluations=rows.evaluations),
    )
    classes = _query_method(classes, lambda _: class_tables)

    # Upkeep

    def status(self) -> Frame:
        """List each `item`: a dataset, a study, a model, something unfinished, or a failure."""
        from alstab.upkeep.status import status

        return status(self.store).to_frame()

    def check(self, *, starting: Callable[[str], None] | None = None) -> Frame:
        """Verify the warehouse. It is sound if `check()["passed"].all()`.

        `starting` is called with the name of each check as it begins.
        """
        from alstab.upkeep.check import check

        return check(self.store, starting).to_frame()

    @flatten_options
    def remove(self, *, options: RemoveOptions) -> Frame:
        """Delete models, a study, or datasets with their results, at once. Returns what went.

        Given datasets and a study or a method, only its results on those datasets go.
        """
        from alstab.upkeep.remove import remove

        return remove(self.store, options).to_frame()

    @flatten_options
    def export(self, options: ExportOptions) -> Frame:
        """Write the public views, and your own views and tables, as `parquet` or `csv` files.

        Returns a row for each file. If `folder` ends in .duckdb, it is a backup of the whole.
        """
        from alstab.upkeep.export import export

        return export(self.store, options).to_frame()

    def merge(self, *others: Place) -> Frame:
        """Take in other warehouses, which are only read. Returns a row for each.

        Each is merged wholly, or, if it conflicts with this one, not at all.
        """
        from alstab.upkeep.merge import merge

        return merge(self.store, others).to_frame()
