"""How stable the trees are on a table of the user's own, in one step."""

from pathlib import Path
from typing import Annotated, Any

from alstab import registry
from alstab.api import options as opt
from alstab.api.adding import Adding
from alstab.api.reporting import Reporting
from alstab.api.running import Running
from alstab.checks import as_list
from alstab.data.options import Loading
from alstab.flags import Flag, flatten_options
from alstab.report.files import REPORT_ENDINGS, Output
from alstab.warehouse.queries.arguments import check_epsilon
from alstab.warehouse.queries.options import Epsilon
from alstab.warehouse.rows import Frame

DEFAULT_EPSILON = 5.0


class Stability(Adding, Reporting, Running):
    @flatten_options
    def stability(
        self,
        source: opt.TableFile,
        loading: Loading,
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
        epsilon: Epsilon = DEFAULT_EPSILON,
        learners: opt.Learners = None,
        criteria: opt.Criteria = None,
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
        **settings: Any,
    ) -> Frame:
        """Store a table, grow trees on perturbed samples of it, and say how alike they are.

        Returns a row for each learner. `attrs["findings"]` puts them in words, `attrs["best"]`
        names the one that did best, and `attrs["summary"]` says what was read. `settings` are
        those of a resample study, such as `balance=True`.
        """
        from alstab.workflows import stability
        from alstab.workflows.adding import add_loaded

        epsilon = check_epsilon(epsilon)
        if report is not None:
            Output(self._store, report, REPORT_ENDINGS)
        loaded, settings = stability.read(self._store, source, loading, settings, by)
        named = [*as_list(criteria), *as_list(learners)]
        request = stability.request(
            loaded.dataset, settings, named, perturbation, runs, study, seed
        )
        added = add_loaded(self._store, [loaded], replace)
        rows = stability.measure(self._store, loaded.dataset, request, epsilon, jobs, progress)
        if report is not None:
            name = loaded.dataset.name
            title = f"How stable are the trees on {name}?"
            self.report(report, study=request.study, datasets=name, epsilon=epsilon, title=title)
        rows.attrs |= {"summary": added.summary, "target": loaded.dataset.target}
        return self._deliver(rows)
