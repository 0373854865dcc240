"""The study that a chapter is about, and the options of the report."""

from dataclasses import dataclass
from typing import Any

from alstab.report.figures.palette import Palette
from alstab.report.page.parts import Chapter
from alstab.warehouse.rows import Connection
from alstab.warehouse.storing.studies import Study

# A threshold seldom recurs exactly, so at epsilon 0 numeric data would show no stable rule.
_RULE_EPSILON = 5.0


@dataclass
class Source:
    """`datasets` are those asked for; none means all."""

    connection: Connection
    study: Study
    datasets: list[str]
    alpha: float
    given_epsilon: float | None
    chapter: Chapter

    @property
    def options(self) -> dict[str, Any]:
        return {"study": self.study.name, "datasets": self.datasets}

    @property
    def palette(self) -> Palette:
        return Palette(self.study.methods)

    @property
    def epsilon(self) -> float:
        """For ranks and curves. The default is one that is stored, and so quick."""
        if self.given_epsilon is None:
            return float(min(self.study.settings.get("epsilons", [0])))
        return self.given_epsilon

    @property
    def rule_epsilon(self) -> float:
        return _RULE_EPSILON if self.given_epsilon is None else self.given_epsilon
