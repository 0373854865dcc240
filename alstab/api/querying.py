"""Questions to a warehouse. None of them changes it.

A method marked `@query` is also the `alstab query` of its name, with its docstring as the help.
"""

from typing import TYPE_CHECKING, Annotated

from alstab.api import options as opt
from alstab.api.base import WarehouseBase, query
from alstab.flags import Flag
from alstab.warehouse.queries import claims, compare, costs, folds, ranks, rules, scores
from alstab.warehouse.queries.arguments import DEFAULT_ALPHA

if TYPE_CHECKING:
    import pandas as pd


class Querying(WarehouseBase):
    def sql(self, query: str) -> "pd.DataFrame":
        """Run read-only SQL, such as `from ranks`. It can see no file but the warehouse."""
        from alstab.warehouse.queries.free_sql import executed

        with self._store.read() as connection, executed(connection, query) as result:
            return result.df()

    @query("rank_tables:rank_tables")
    def ranks(
        self,
        statistic: opt.Statistic = None,
        *,
        measure: opt.Measure = None,
        epsilon: opt.AnyEpsilon = None,
        learner: opt.OnlyLearners = None,
        criterion: opt.Criterion = None,
        study: opt.Study = None,
        datasets: opt.Datasets = None,
        methods: opt.Methods = None,
        across: opt.Across = "methods",
        alpha: opt.Alpha = DEFAULT_ALPHA,
        posthoc: opt.Posthoc = "nemenyi",
        control: opt.Control = None,
        decimals: opt.Decimals = None,
        scheme: opt.Scheme = None,
    ) -> "pd.DataFrame":
        """Rank the methods, and test their differences.

        alstab query ranks --statistic runstab --epsilon 5

        Without a statistic it gives them all, as the paper's Table 2 does.
        """
        return self._ask(ranks.ranks, locals())

    @query("score_tables:score_tables")
    def scores(
        self,
        statistic: opt.Statistic = None,
        *,
        measure: opt.Measure = None,
        epsilon: opt.AnyEpsilon = None,
        learner: opt.OnlyLearners = None,
        criterion: opt.Criterion = None,
        study: opt.Study = None,
        datasets: opt.Datasets = None,
        methods: opt.Methods = None,
        across: opt.Across = "methods",
        decimals: opt.Decimals = None,
        scheme: opt.Scheme = None,
    ) -> "pd.DataFrame":
        """Show each method's score and rank on each dataset.

        alstab query scores --statistic error --learner dkm --round 3
        """
        return self._ask(scores.scores, locals())

    @query("score_tables:curve_tables")
    def curve(
        self,
        statistic: opt.Statistic = None,
        *,
        measure: opt.Measure = None,
        epsilon: opt.AnyEpsilon = None,
        learner: opt.OnlyLearners = None,
        criterion: opt.Criterion = None,
        study: opt.Study = None,
        datasets: opt.Datasets = None,
        methods: opt.Methods = None,
    ) -> "pd.DataFrame":
        """Show a statistic at each iteration.

        alstab query curve --statistic finalstab --dataset wdbc
        """
        return self._ask(scores.curve, locals())

    @query("rank_tables:compare_tables")
    def compare(
        self,
        a: Annotated[str, Flag("", "A", "A method, or a learner.")],
        b: Annotated[str, Flag("", "B", "Its rival.")],
        *,
        statistic: opt.Statistic = None,
        measure: opt.Measure = None,
        epsilon: opt.AnyEpsilon = None,
        learner: opt.OnlyLearners = None,
        criterion: opt.Criterion = None,
        study: opt.Study = None,
        datasets: opt.Datasets = None,
        sampler: Annotated[
            str | None, Flag("--sampler", "NAME", "Compare two learners under only this one.")
        ] = None,
        alpha: opt.Alpha = DEFAULT_ALPHA,
        decimals: opt.Decimals = None,
        scheme: opt.Scheme = None,
        rope: opt.Rope = None,
    ) -> "pd.DataFrame":
        """Count A's wins against B, with Wilcoxon's test.

        alstab query compare dkm entropy --sampler qbag
        """
        return self._ask(compare.compare, locals())

    @query("score_tables:intelligibility_tables")
    def intelligibility(
        self,
        *,
        baseline: opt.BaselineSampler = costs.BASELINE,
        learner: opt.OnlyLearners = None,
        criterion: opt.Criterion = None,
        study: opt.Study = None,
        datasets: opt.Datasets = None,
    ) -> "pd.DataFrame":
        """Show how often a sampler's trees outgrow a number of leaves.

        alstab query intelligibility --learner dkm
        """
        return self._ask(costs.intelligibility, locals())

    @query("score_tables:efficiency_tables")
    def efficiency(
        self,
        *,
        baseline: opt.BaselineSampler = costs.BASELINE,
        learner: opt.OnlyLearners = None,
        criterion: opt.Criterion = None,
        study: opt.Study = None,
        datasets: opt.Datasets = None,
    ) -> "pd.DataFrame":
        """Count the labels needed to reach the baseline's final error.

        alstab query efficiency --learner dkm
        """
        return self._ask(costs.efficiency, locals())

    @query("verdict_tables:claim_tables")
    def claims(self, *, study: opt.Study = None) -> "pd.DataFrame":
        """Say which published claims are reproduced.

        alstab query claims --format markdown
        """
        return self._ask(claims.claims, locals())

    @query("verdict_tables:verdict_tables")
    def verdicts(
        self,
        *,
        statistic: opt.Statistic = None,
        baseline: opt.Baseline = None,
        alpha: opt.Alpha = DEFAULT_ALPHA,
        correction: opt.Correction = "none",
        tests: opt.Tests = None,
        study: opt.Study = None,
        datasets: opt.Datasets = None,
        rope: opt.Rope = None,
    ) -> "pd.DataFrame":
        """Test methods against a baseline on each dataset's folds.

        alstab query verdicts --alpha 0.01 --correction holm

        Without a statistic it tests error. Without a study, each dataset comes from the ensemble
        study with the most trees, or else from the cv study.
        """
        return self._ask(folds.verdicts, locals())

    @query("verdict_tables:rejection_tables")
    def rejections(
        self, *, alpha: opt.Alpha = DEFAULT_ALPHA, study: opt.Study = None
    ) -> "pd.DataFrame":
        """Show each test's measured Type I error and power.

        alstab query rejections --alpha 0.01
        """
        return self._ask(folds.rejections, locals())

    @query("tree_tables:rule_tables")
    def rules(
        self,
        *,
        epsilon: opt.Epsilon = 0.0,
        min_share: Annotated[
            float, Flag("--min-share", "SHARE", "Of the runs, and two at least. 0 lists all.")
        ] = rules.DEFAULT_MIN_SHARE,
        iteration: opt.Iteration = None,
        learner: opt.OnlyLearners = None,
        criterion: opt.Criterion = None,
        study: opt.Study = None,
        datasets: opt.Datasets = None,
        methods: opt.Methods = None,
    ) -> "pd.DataFrame":
        """List the rules that recur across runs.

        alstab query rules --dataset wdbc --sampler qbag --epsilon 5
        """
        return self._ask(rules.rules, locals())

    @query("tree_tables:split_tables")
    def splits(
        self,
        *,
        epsilon: opt.Epsilon = 0.0,
        iteration: opt.Iteration = None,
        learner: opt.OnlyLearners = None,
        criterion: opt.Criterion = None,
        study: opt.Study = None,
        datasets: opt.Datasets = None,
        methods: opt.Methods = None,
    ) -> "pd.DataFrame":
        """Show how often each column and threshold is used.

        alstab query splits --dataset wdbc --sampler qbag --epsilon 5
        """
        return self._ask(rules.splits, locals())
