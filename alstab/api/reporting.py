"""The HTML report from Python."""

from pathlib import Path
from typing import Annotated

from alstab.api import options as opt
from alstab.api.base import WarehouseBase
from alstab.flags import SEVERAL, Flag
from alstab.report.files import REPORT_ENDINGS, Output
from alstab.terminal import busy
from alstab.warehouse.queries.options import DEFAULT_ALPHA, Alpha, AnyEpsilon, Datasets, Names


class Reporting(WarehouseBase):
    def report(
        self,
        path: Annotated[
            opt.Place, Flag("--output -o", "FILE", "Ends in .html.", Path)
        ] = "report.html",
        *,
        study: Annotated[str | None, Flag("--study", "NAME", "Only this study.")] = None,
        models: Annotated[Names, Flag("--model", "NAME", "Only this model.", SEVERAL)] = None,
        datasets: Datasets = None,
        alpha: Alpha = DEFAULT_ALPHA,
        epsilon: AnyEpsilon = None,
        title: Annotated[str | None, Flag("--title", "TEXT", "The page's heading.")] = None,
        replace: opt.Overwrite = False,
    ) -> Path:
        """Write one self-contained HTML page on every model and study, or on those named.

        Without `epsilon`, ranks and curves use the study's least (usually 0) and rules use 5.
        """
        from alstab.report.page.chapters import gather
        from alstab.report.page.render import html

        target = Output(self._store, path, REPORT_ENDINGS, replace)
        with busy("Gathering the results"), self._store.read() as connection:
            chapters = gather(
                connection,
                study=study,
                models=models,
                datasets=datasets,
                alpha=alpha,
                epsilon=epsilon,
            )
        subtitle = f"From the warehouse {self.path.name}"
        title = title or (chapters[0].title if len(chapters) == 1 else f"Results: {self.path.stem}")
        with busy("Drawing the figures"):
            target.write(html(title, subtitle, chapters).encode())
        return target.path
