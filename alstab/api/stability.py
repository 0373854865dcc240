"""How stable the trees are on a table of the user's own, in one step."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from alstab import checks, registry
from alstab.api import options as opt
from alstab.api.adding import Adding
from alstab.api.base import parted
from alstab.api.reporting import Reporting
from alstab.api.running import Running
from alstab.checks import as_list
from alstab.data.options import as_texts
from alstab.errors import AlstabError
from alstab.flags import Flag
from alstab.report.files import REPORT_ENDINGS, checked_path
from alstab.warehouse.queries import rules
from alstab.warehouse.queries.arguments import check_epsilon
from alstab.worker.busy import busy

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_EPSILON = 5.0
_USUAL_LEARNERS = (*registry.PAPER_LEARNERS, "stable")


class Stability(Adding, Reporting, Running):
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

        Returns a row for each learner. `attrs["findings"]` puts them in words, `attrs["best"]`
        names the one that did best, and `attrs["summary"]` says what was read. `options` are those
        of reading a file and the settings of a resample study, such as `separator=";"` and
        `balance=True`. `report` is a file to write the results to, as one HTML page.
        """
        from alstab.data.loading import load
        from alstab.learners.finding import find_learners
        from alstab.report.stability_words import best_learner, stability_findings
        from alstab.studies.resample import BY_GROUP, Resample, group_names, study_name
        from alstab.worker.request import MOST_RUNS, fixed_part

        reading, settings = parted(options)
        epsilon = check_epsilon(epsilon)
        if report is not None:
            checked_path(report, REPORT_ENDINGS)
        read = partial(load, source, target=target, positive=positive, drop=drop, **reading)
        with busy("Reading the table"):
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
        chosen = find_learners([*as_list(criteria), *as_list(learners)] or _USUAL_LEARNERS)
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
        rows.records = [
            record
            for record in rows.records
            if record["criterion"] in wanted and record["split"] == 1
        ]
        if runs and (stored := rows.records[0]["runs"]) > runs:
            rows.notes.append(f"The study already has {stored} runs, and all of them count.")
        if by is not None:
            from alstab.worker.chance import add_chance

            with busy("Shuffling the groups, to see what chance would give"):
                add_chance(rows, loaded.dataset, chosen, settings, fixed[1], jobs)
        if report is not None:
            name = loaded.dataset.name
            title = f"How stable are the trees on {name}?"
            self.report(report, study=study, datasets=name, epsilon=epsilon, title=title)
        findings = list(stability_findings(rows.records, settings))
        best = best_learner(rows.records)["criterion"]
        rows.attrs = {"summary": added.attrs["summary"], "findings": findings, "best": best}
        rows.attrs["target"] = loaded.dataset.target
        return self._deliver(rows)
