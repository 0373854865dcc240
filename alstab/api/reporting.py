"""The method of `Warehouse` that writes the HTML report."""

from pathlib import Path
from typing import Annotated

from alstab.api.base import WarehouseBase
from alstab.api.options import Overwrite, Place
from alstab.flags import Flag, flatten_options
from alstab.report.files import REPORT_ENDINGS, Output
from alstab.terminal import busy
from alstab.warehouse.queries.options import ReportOptions


class Reporting(WarehouseBase):
    """The HTML report."""

    @flatten_options
    def report(
        self,
        path: Annotated[Place, Flag("--output -o", "FILE", "Ends in .html.", Path)] = "report.html",
        *,
        options: ReportOptions,
        title: Annotated[str | None, Flag("--title", "TEXT", "The page's heading.")] = None,
        replace: Overwrite = False,
    ) -> Path:
        """Write one self-contained HTML page on every model and study, or on those named.

        Without `epsilon`, ranks and curves use the study's least (usually 0) and rules use 5.
        """
        from alstab.report.page.chapters import gather_chapters
        from alstab.report.page.render import render_page

        target = Output(self._store, path, REPORT_ENDINGS, replace)
        with busy("Gathering the results"), self._store.read() as connection:
            chapters = gather_chapters(connection, options)
        subtitle = f"From the warehouse {self.path.name}"
        title = title or (chapters[0].title if len(chapters) == 1 else f"Results: {self.path.stem}")
        with busy("Drawing the figures"):
            target.write(render_page(title, subtitle, chapters).encode())
        return target.path
