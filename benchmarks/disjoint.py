"""How much of QBag's lead in RunStab is left when runs share no row.

It runs what the warehouse lacks of three studies on the paper's suite, in about 40 CPU minutes.
"""

import warnings

import numpy as np
import pandas as pd
from common import parser, show
from scipy import stats

from alstab import AlstabWarning, Round, Warehouse
from alstab.arrays import Array

SPLITS = 3
STUDIES = {
    "active": ("the paper's protocol", {}),
    "half": ("half the rows, in one pool", {"evaluation_share": 0.667, "splits": SPLITS}),
    "apart": ("`--disjoint`", {"disjoint": True, "splits": SPLITS}),
}


def placebo(state: Round) -> Array:
    """Follows one fixed shuffle of the rows, and never looks at a label."""
    return np.random.default_rng(0).permutation(len(state.cells))[state.pool]


def lead(scores: pd.DataFrame, method: str) -> list[object]:
    """A method's lead over random sampling, with its spread over the datasets."""
    gaps = (scores[method] - scores["random"]).dropna()
    low, high = stats.t.interval(0.95, len(gaps) - 1, gaps.mean(), gaps.sem())
    return [
        scores[method].mean(),
        scores["random"].mean(),
        f"{gaps.mean():+.3f} ({low:+.3f} to {high:+.3f})",
        f"{(gaps > 0).sum()}–{(gaps < 0).sum()}",
        float(stats.wilcoxon(gaps, zero_method="zsplit").pvalue),
    ]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--db", default="disjoint.duckdb", help="where to keep the studies")
    asked = options.parse_args()
    warnings.simplefilter("ignore", AlstabWarning)
    warehouse = Warehouse(asked.db)
    warehouse.add_suite("dwyer-holte", asked.folder)
    for study, (_, settings) in STUDIES.items():
        samplers = ["random", "qbag", *([] if study == "half" else [placebo])]
        warehouse.run(study=study, samplers=samplers, progress=True, **settings)
    rows = warehouse.sql("from scores where statistic = 'runstab' and epsilon in (0, 5)")
    for method in ("qbag", "placebo"):
        table = []
        for (learner, epsilon, study), own in rows.groupby(["criterion", "epsilon", "study"]):
            scores = own.pivot(index="dataset", columns="method", values="score")
            if method in scores:
                table.append([STUDIES[str(study)][0], learner, epsilon, *lead(scores, method)])
        show(["runs", "learner", "ε", method, "random", "lead (95% CI)", "won–lost", "p"], table)


if __name__ == "__main__":
    main()
