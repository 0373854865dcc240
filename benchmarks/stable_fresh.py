"""Trees on disjoint halves of 40 tables: the stable learner, its rivals, and its parts."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.tree import DecisionTreeClassifier
from stable_common import (
    PARTS,
    RESAMPLE_FIGURES,
    Table,
    by_split,
    options,
    resample_scores,
    show_means,
    show_pair,
    show_spread,
    show_tests,
    tables,
    warehouse,
)
from stable_rivals import ConditionalInference, Optimal

from alstab import Warehouse
from alstab.kernels.stable.builder import STABLE
from alstab.learners.builtin import Entropy, Stable
from alstab.learners.settings import Settings
from alstab.report import canvas
from alstab.report.canvas import Palette
from alstab.trees.coding import CodedTable
from alstab.trees.tree import Grower

PAIR = "stable", "entropy"


class Pruned(Entropy):
    def __init__(self, **changes: Any) -> None:
        self.changes = changes

    def on(self, table: CodedTable, settings: Settings) -> Grower:
        return super().on(table, replace(settings, **self.changes))


class Altered(Stable):
    def __init__(self, **changes: float) -> None:
        self.penalties = STABLE._replace(**changes)


RIVALS: dict[str, dict[str, Any]] = {
    "C4.5": {
        "C4.5, confidence .05": Pruned(confidence=0.05),
        "C4.5, confidence .005": Pruned(confidence=0.005),
        "C4.5, min_cases 25": Pruned(min_cases=25),
    },
    "CART": {
        f"CART, ccp_alpha {alpha}": DecisionTreeClassifier(ccp_alpha=alpha)
        for alpha in (0.001, 0.003, 0.01, 0.03)
    },
    "ctree": {"ctree": ConditionalInference()},
    "STreeD": {Optimal.name: Optimal()},
}
ABLATIONS = {
    "no bonus from the nodes above": Altered(ancestor_bonus=0.0),
    "no cost for upheaval": Altered(upheaval=0.0),
    "no credit for saved errors": Altered(saved_error=0.0),
    "no weight for rare classes": Altered(class_size_power=0.0),
}


@canvas.house_style()
def draw(scores: pd.DataFrame, path: Path) -> None:
    means = scores.groupby("learner")[["error", "balanced error", "stability"]].mean()
    families = {"stable": ["stable"]} | {family: list(own) for family, own in RIVALS.items()}
    families["C4.5"].insert(0, "entropy")
    figure, palette = canvas.new_figure(7, 3, is_constrained=True), Palette(families)
    panels = figure.subplots(1, 2, sharey=True)
    for axes, error in zip(panels, ("error", "balanced error"), strict=True):
        for family, names in families.items():
            own = means.reindex(names).dropna()
            look = palette.point(family, 1.4) | {"linestyle": "-", "linewidth": 0.7}
            axes.plot(own[error], own["stability"], label=family, **look)
        axes.set(xlabel=f"mean {error}", ylim=(0, 1.1 * means["stability"].max()))
    panels[0].set_ylabel("balanced-region stability, epsilon 5")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper")
    path.write_bytes(canvas.render_figure(figure, path.suffix[1:].lower()))


def measured(
    store: Warehouse,
    study: str,
    given: list[Table],
    learners: Any,
    arguments: argparse.Namespace,
    splits: int,
) -> pd.DataFrame:
    store.run(
        "resample",
        study=study,
        datasets=[table.name for table in given],
        perturbations="halves",
        learners=[*PAIR, learners],
        runs=arguments.runs,
        splits=splits,
        jobs=arguments.jobs,
    )
    return resample_scores(store, study)


def main() -> None:
    parser = options(__doc__, runs=4)
    parser.add_argument("--splits", type=int, default=5, help="how many evaluation sets")
    parser.add_argument("--rivals", nargs="*", choices=RIVALS, default=list(RIVALS))
    parser.add_argument("--ablate", action="store_true", help="also leave out each part in turn")
    parser.add_argument("--figure", type=Path, help="draw stability against error here")
    arguments = parser.parse_args()
    given = tables(arguments)
    others = {name: one for family in arguments.rivals for name, one in RIVALS[family].items()}
    others |= ABLATIONS if arguments.ablate else {}
    with warehouse(arguments, given) as store:
        scores = measured(store, "fresh", given, others, arguments, arguments.splits)
        show_spread(by_split(store, "fresh"), PAIR)
        show_pair(scores, *PAIR)
        show_means(scores, given, [*PAIR, *others], PARTS)
        show_tests(store, "fresh", PAIR, RESAMPLE_FIGURES)
    if arguments.figure:
        draw(scores, arguments.figure)


if __name__ == "__main__":
    main()
