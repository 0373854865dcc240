"""Questions to a warehouse. None of them changes it."""

from typing import TYPE_CHECKING

from alstab.api.base import WarehouseBase
from alstab.warehouse.queries import claims, compare, costs, folds, free_sql, ranks, scores
from alstab.warehouse.queries.arguments import DEFAULT_ALPHA, Names

if TYPE_CHECKING:
    import pandas as pd


class Querying(WarehouseBase):
    """Each method is the `alstab query` of its name. `decimals` stands for `--round`."""

    def sql(self, query: str) -> "pd.DataFrame":
        """Run read-only SQL, such as `from ranks`. It can see no file but the warehouse."""
        with self._store.read() as connection, free_sql.executed(connection, query) as result:
            return result.df()

    def ranks(
        self,
        statistic: str | None = None,
        *,
        measure: str | None = None,
        epsilon: float | None = None,
        criterion: str | None = None,
        study: str | None = None,
        datasets: Names = None,
        methods: Names = None,
        alpha: float = DEFAULT_ALPHA,
        posthoc: str = "nemenyi",
        control: str | None = None,
        decimals: int | None = None,
        scheme: str | None = None,
    ) -> "pd.DataFrame":
        """Average ranks, and whom each method beats significantly. Default: every statistic."""
        with self._store.read() as connection:
            rows = ranks.ranks(
                connection,
                statistic=statistic,
                measure=measure,
                epsilon=epsilon,
                criterion=criterion,
                study=study,
                datasets=datasets,
                methods=methods,
                alpha=alpha,
                posthoc=posthoc,
                control=control,
                decimals=decimals,
                scheme=scheme,
            )
        return rows.to_frame()

    def scores(
        self,
        statistic: str | None = None,
        *,
        measure: str | None = None,
        epsilon: float | None = None,
        criterion: str | None = None,
        study: str | None = None,
        datasets: Names = None,
        methods: Names = None,
        decimals: int | None = None,
        scheme: str | None = None,
    ) -> "pd.DataFrame":
        """Each method's score, standard error and rank on each dataset. Default: error."""
        with self._store.read() as connection:
            rows = scores.scores(
                connection,
                statistic=statistic,
                measure=measure,
                epsilon=epsilon,
                criterion=criterion,
                study=study,
                datasets=datasets,
                methods=methods,
                decimals=decimals,
                scheme=scheme,
            )
        return rows.to_frame()

    def curve(
        self,
        statistic: str | None = None,
        *,
        measure: str | None = None,
        epsilon: float | None = None,
        criterion: str | None = None,
        study: str | None = None,
        datasets: Names = None,
        methods: Names = None,
    ) -> "pd.DataFrame":
        """A statistic at each iteration, with its standard error. Default: error."""
        with self._store.read() as connection:
            rows = scores.curve(
                connection,
                statistic=statistic,
                measure=measure,
                epsilon=epsilon,
                criterion=criterion,
                study=study,
                datasets=datasets,
                methods=methods,
            )
        return rows.to_frame()

    def compare(
        self,
        a: str,
        b: str,
        *,
        statistic: str | None = None,
        measure: str | None = None,
        epsilon: float | None = None,
        criterion: str | None = None,
        study: str | None = None,
        datasets: Names = None,
        sampler: str | None = None,
        alpha: float = DEFAULT_ALPHA,
        decimals: int | None = None,
        scheme: str | None = None,
    ) -> "pd.DataFrame":
        """Wins, ties, losses and Wilcoxon's test for `a` against `b`: two methods or criteria."""
        with self._store.read() as connection:
            rows = compare.compare(
                connection,
                a,
                b,
                statistic=statistic,
                measure=measure,
                epsilon=epsilon,
                criterion=criterion,
                study=study,
                datasets=datasets,
                sampler=sampler,
                alpha=alpha,
                decimals=decimals,
                scheme=scheme,
            )
        return rows.to_frame()

    def intelligibility(
        self,
        *,
        criterion: str | None = None,
        baseline: str = "random",
        study: str | None = None,
        datasets: Names = None,
    ) -> "pd.DataFrame":
        """How often a sampler's trees outgrow each leaf threshold, and the size ratio."""
        with self._store.read() as connection:
            rows = costs.intelligibility(
                connection, criterion=criterion, baseline=baseline, study=study, datasets=datasets
            )
        return rows.to_frame()

    def efficiency(
        self,
        *,
        criterion: str | None = None,
        baseline: str = "random",
        study: str | None = None,
        datasets: Names = None,
    ) -> "pd.DataFrame":
        """The labels that each sampler needs to reach the baseline's final error."""
        with self._store.read() as connection:
            rows = costs.efficiency(
                connection, criterion=criterion, baseline=baseline, study=study, datasets=datasets
            )
        return rows.to_frame()

    def verdicts(
        self,
        *,
        baseline: str | None = None,
        alpha: float = DEFAULT_ALPHA,
        correction: str = "none",
        tests: Names = None,
        study: str | None = None,
        datasets: Names = None,
    ) -> "pd.DataFrame":
        """Each method against a baseline (default: bagging), by tests on each dataset's folds."""
        with self._store.read() as connection:
            rows = folds.verdicts(
                connection,
                baseline=baseline,
                alpha=alpha,
                correction=correction,
                tests=tests,
                study=study,
                datasets=datasets,
            )
        return rows.to_frame()

    def rejections(
        self, *, alpha: float = DEFAULT_ALPHA, study: str | None = None
    ) -> "pd.DataFrame":
        """Each test's Type I error and power in a null study, with 95% intervals."""
        with self._store.read() as connection:
            rows = folds.rejections(connection, alpha=alpha, study=study)
        return rows.to_frame()

    def claims(self, *, study: str | None = None) -> "pd.DataFrame":
        """The published claims, each with our figure, its rule and a verdict."""
        with self._store.read() as connection:
            rows = claims.claims(connection, study=study)
        return rows.to_frame()
