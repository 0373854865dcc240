"""Checks a figure, or a table in LaTeX, as someone who looks at it would."""

import re
import shutil
import subprocess
from itertools import combinations

import pytest
from matplotlib.text import Text

from alstab.report.canvas import house_style

AWKWARD = ("<script>", "[bold]", "50% & $x$", "温度")
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


def _shown(figure):
    """The texts that are drawn, which leaves out the labels of ticks beyond an axis's limits."""
    if figure.get_layout_engine():
        figure.draw_without_rendering()
    hidden = set()
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            low, high = sorted(axis.get_view_interval())
            hidden |= {
                tick.label1
                for tick in [*axis.get_major_ticks(), *axis.majorTicks]
                if not axes.axison
                or tick not in axis.get_major_ticks()
                or not low <= tick.get_loc() <= high
            }
    return [t for t in figure.findobj(Text) if t.get_visible() and t.get_text() and t not in hidden]


@house_style()
def texts(figure):
    """The figure's texts, each on one line."""
    return [text.get_text().replace("\n", " ") for text in _shown(figure)]


@house_style()
def assert_readable(figure):
    """No text runs off the page or into another."""
    boxes = [(text.get_text(), text.get_window_extent().padded(-0.5)) for text in _shown(figure)]
    for text, box in boxes:
        assert figure.bbox.contains(*box.min), text
        assert figure.bbox.contains(*box.max), text
    for (one, a), (other, b) in combinations(boxes, 2):
        assert not a.overlaps(b), (one, other)


def assert_compiles(tables, folder, packages="booktabs"):
    """pdfLaTeX sets these tables with no package but those named."""
    opening = r"\documentclass{article}\usepackage{" + packages + "}\\begin{document}\n"
    (folder / "t.tex").write_text(
        opening + "\\clearpage\n".join(tables) + r"\end{document}", "utf-8"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "t.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, re.findall("^!.*", done.stdout, re.MULTILINE)
