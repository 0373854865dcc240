"""One-step answers about a table of the user's own."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from alstab import checks, registry
from alstab.api import options as opt
from alstab.api.adding import Adding
from alstab.api.reporting import Reporting
from alstab.api.running import Running
from alstab.checks import as_list
from alstab.data.options import Reading, Source, as_texts
from alstab.errors import AlstabError
from alstab.flags import Flag
from alstab.report.files import REPORT_ENDINGS, checked_path
from alstab.warehouse.queries import rules
from alstab.warehouse.queries.arguments import check_epsilon
from alstab.warehouse.rows import Rows

if TYPE_CHECKING:
    import pandas as pd

    from alstab.data.loading import Loaded
DEFAULT_EPSILON = 5.0
DEFAULT_BATCH = 10


def _parted(options: dict[str, Any]) -> tuple[Reading, dict[str, Any]]:
    """The options of reading a file, and the settings that are given."""
    reading: Any = {key: options[key] for key in options if key in Reading.__annotations__}
    settings = {key: value for key, value in options.items() if key not in reading}
    return reading, {key: value for key, value in settings.items() if value is not None}


class OwnTable(Adding, Reporting, Running):
    def stability(
        self,
        source: opt.TableFile,
        target: opt.Target = None,
        *,
        by: Annotated[
            str | None, Flag("--by", "COL", "Grow one tree per batch, site or month instead.")
        ] = None,
        perturbation: Annotated[
            str | None,
            Flag(
                "--perturbation",
                "",
                "How the samples differ, if not as bootstraps.",
                choices=registry.PERTURBATIONS,
            ),
        ] = None,
        runs: Annotated[int | None, Flag("--runs", "N", "Trees or pairs, if not 25.")] = None,
        epsilon: opt.Epsilon = DEFAULT_EPSILON,
        learners: opt.Learners = None,
        criteria: opt.Criteria = None,
        name: opt.Name = None,
        positive: opt.Positive = (),
        drop: opt.Drop = (),
        nominal: opt.Nominal = (),
        replace: opt.Replace = False,
        study: Annotated[
            str | None,
            Flag("--study", "NAME", "Where to keep the trees, if not by their settings."),
        ] = None,
        report: Annotated[
            opt.Place | None,
            Flag("--report", "FILE", "Also write the results as one HTML page.", Path),
        ] = None,
        seed: opt.Seed = None,
        jobs: opt.Jobs = None,
        progress: bool = False,
        **options: Any,
    ) -> "pd.DataFrame":
        """Store a table, grow trees on perturbed samples of it, and say how alike they are.

        Returns a row for each criterion. `attrs["findings"]` puts them in words, and
        `attrs["summary"]` says what was read. `options` are those of reading a file and the
        settings of a resample study, such as `separator=";"` and `min_cases=20`. `report` is a
        file to write the results to, as one HTML page.
        """
        from alstab.data.loading import load
        from alstab.learners.finding import find_learners
        from alstab.report.stability_words import stability_findings
        from alstab.studies.resample import BY_GROUP, Resample, group_names, study_name
        from alstab.worker.request import MOST_RUNS, fixed_part

        reading, settings = _parted(options)
        epsilon = check_epsilon(epsilon)
        if report is not None:
            checked_path(report, REPORT_ENDINGS)
        read = partial(load, source, target=target, positive=positive, drop=drop, **reading)
        loaded = read(name=name, nominal=nominal)
        method = perturbation or "bootstrap"
        if by is not None:
            if perturbation or runs:
                raise AlstabError("--by grows one tree per group. Drop --perturbation and --runs.")
            method, settings["by"] = BY_GROUP, (by := loaded.table.column(by).name)
            if by not in dict(loaded.dataset.attributes):
                raise AlstabError("--by needs a column that is not the target, nor left out.")
            if dict(loaded.dataset.attributes)[by] is None:
                # As numbers, dates would lose their names and batch 1.10 would be batch 1.1.
                named = read(
                    name=name or f"{loaded.dataset.name}-by-{by}", nominal=[*as_texts(nominal), by]
                )
                if group_names(named.dataset, by) != group_names(loaded.dataset, by):
                    loaded = named
        chosen = find_learners([*as_list(criteria), *as_list(learners)] or registry.PAPER_LEARNERS)
        wanted = [learner.name for learner in chosen]
        # What the study would refuse is found before the table is stored.
        checks.whole("runs", 2 if runs is None else runs, 2, MOST_RUNS)
        fixed = fixed_part("resample", settings, seed, None, "--study NAME")
        Resample(loaded.dataset, *fixed)
        added = self._store_loaded([loaded], replace)
        study = study_name({**settings, "seed": fixed[1]}) if study is None else study
        self.run(
            "resample",
            study=study,
            datasets=loaded.dataset.name,
            perturbations=method,
            learners=chosen,
            runs=runs,
            seed=seed,
            jobs=jobs,
            progress=progress,
            **settings,
        )
        with self._store.read() as connection:
            rows = rules.stability(
                connection,
                epsilon=epsilon,
                study=study,
                datasets=loaded.dataset.name,
                methods=method,
            )
        rows.records = [record for record in rows.records if record["criterion"] in wanted]
        if runs and (stored := rows.records[0]["runs"]) > runs:
            rows.notes.append(f"The study already has {stored} runs, and all of them count.")
        if report is not None:
            name = loaded.dataset.name
            title = f"How stable are the trees on {name}?"
            self.report(report, study=study, datasets=name, epsilon=epsilon, title=title)
        frame = rows.to_frame()
        frame.attrs = added.attrs | {"findings": list(stability_findings(rows.records))}
        return frame

    def suggest(
        self,
        source: opt.TableFile,
        target: opt.Target = None,
        *,
        batch: Annotated[int, Flag("--batch", "N", "How many rows.")] = DEFAULT_BATCH,
        output: Annotated[
            opt.Place | None,
            Flag("--output -o", "FILE", "Write them as csv, xlsx or parquet.", Path),
        ] = None,
        sampler: Annotated[
            Any, Flag("--sampler", "NAME", opt.one_of(registry.SAMPLERS), str)
        ] = "qbag",
        criterion: opt.Criterion = None,
        name: opt.Name = None,
        positive: opt.Positive = (),
        drop: opt.Drop = (),
        nominal: opt.Nominal = (),
        seed: opt.Seed = None,
        progress: bool = False,
        **options: Any,
    ) -> "pd.DataFrame":
        """The rows to label next, of those whose target is empty, most wanted first.

        Each has its `row` number, its `score` and its own columns. The round's tree is stored:
        `attrs["rounds"]` has each round's PrevStab, and `attrs["findings"]` puts it in words. The
        criterion defaults to DKM on two classes. `options` are those of reading a file, and the
        settings of the learner and `committee`.
        """
        from alstab.data.loading import load
        from alstab.report.row_files import check_destination, write_rows
        from alstab.report.stability_words import round_findings
        from alstab.sampling.samplers import find_sampler
        from alstab.trees.warming import warm_up
        from alstab.worker.progress import Display
        from alstab.worker.suggesting import suggest

        reading, settings = _parted(options)
        checks.whole("batch", batch, 1)
        chosen = find_sampler(sampler)
        loaded = load(
            source,
            name=name,
            target=target,
            positive=positive,
            drop=drop,
            nominal=nominal,
            keep_unlabelled=True,
            **reading,
        )
        if output is not None:
            output = check_destination(output, loaded, reading)
        warm_up(Display(dry_run=False).tell if progress else None)
        with self._store.write(create=True) as connection:
            result = suggest(connection, loaded.dataset, chosen, criterion, batch, seed, settings)
        frame = Rows([], [], [*loaded.notes, *result.notes]).to_frame()
        picked = _own_rows(source, loaded, result.rows)
        for column, values in (("score", result.scores), ("row", loaded.row_numbers[result.rows])):
            while column in picked:
                column = f"alstab_{column}"
            picked.insert(0, column, values)
        if output is not None:
            write_rows(picked, output)
        picked.attrs = frame.attrs | {
            "summary": {loaded.dataset.name: loaded.summary},
            "rounds": result.rounds,
            "findings": list(round_findings(result.rounds)),
        }
        return picked


def _own_rows(source: Source, loaded: "Loaded", rows: Any) -> "pd.DataFrame":
    """A DataFrame's rows as they are, and a file's as they are spelled there."""
    import pandas as pd

    if isinstance(source, pd.DataFrame):
        return source.iloc[list(loaded.row_numbers[rows])].copy()
    return pd.DataFrame([loaded.row_texts(row) for row in rows], columns=loaded.columns)
