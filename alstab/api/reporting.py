"""The HTML report from Python."""

from pathlib import Path

from alstab.api.base import WarehouseBase
from alstab.report.files import REPORT_ENDINGS, Destination, checked_path, write_whole
from alstab.warehouse.queries.arguments import DEFAULT_ALPHA, Names


class Reporting(WarehouseBase):
    def report(
        self,
        path: Destination = "report.html",
        *,
        study: str | None = None,
        datasets: Names = None,
        alpha: float = DEFAULT_ALPHA,
        epsilon: float | None = None,
        title: str | None = None,
    ) -> Path:
        """Write one self-contained HTML page on every study, or on the one named. Returns `path`.

        Without `epsilon`, ranks and curves use the study's least (usually 0) and rules use 5.
        """
        from alstab.report.page.chapters import gather
        from alstab.report.page.render import html

        target = checked_path(path, REPORT_ENDINGS)
        with self._store.read() as connection:
            chapters = gather(
                connection, study=study, datasets=datasets, alpha=alpha, epsilon=epsilon
            )
        subtitle = f"From the warehouse {self.path.name}"
        title = title or (chapters[0].title if len(chapters) == 1 else f"Results: {self.path.stem}")
        write_whole(target, html(title, subtitle, chapters).encode())
        return target
