"""The study that a chapter is about, and the options of the report."""

from dataclasses import dataclass

from alstab.report.page.parts import Chapter
from alstab.warehouse.queries.options import DatasetFilter, ReportOptions
from alstab.warehouse.rows import Connection
from alstab.warehouse.storing.studies import Study

# A threshold seldom recurs exactly, so at epsilon 0 numeric data would show no stable rule.
_RULE_EPSILON = 5.0


@dataclass(frozen=True)
class StudyContext:
    """What the sections on one study need, and the chapter that they are added to."""

    connection: Connection
    study: Study
    datasets: list[str]  # those that were asked for; none means all
    options: ReportOptions
    chapter: Chapter

    @property
    def series(self) -> DatasetFilter:
        return DatasetFilter(study=self.study.name, datasets=self.datasets)

    @property
    def alpha(self) -> float:
        return self.options.alpha

    @property
    def epsilon(self) -> float:
        """The epsilon of ranks and curves. The default is one that is stored, and so quick."""
        if self.options.epsilon is None:
            return float(min(self.study.settings.get("epsilons", [0])))
        return self.options.epsilon

    @property
    def rule_epsilon(self) -> float:
        """The epsilon at which rules count as the same."""
        return _RULE_EPSILON if self.options.epsilon is None else self.options.epsilon
