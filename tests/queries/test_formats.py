"""Users' text stays text in every format."""

import csv
import io
import re
import shutil
import subprocess

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from alstab.warehouse.csv_files import write_csv
from alstab.warehouse.file.store import Store
from made_up import add_table
from support import alstab

METHODS = ["[bold]x[/]", "50% & $x_1$ #{~^\\", "<script>|*a*`b`", "O'Neil\"; drop --"]
DATASETS = ["=1+1", "[1] *", "é中 😀 þ", "_a_ &amp; \\\\"]


@pytest.fixture
def odd(db):
    table = pd.DataFrame([[1, 2, 3, 4]] * 4, index=DATASETS, columns=METHODS)
    with Store(db).write() as connection:
        add_table(connection, "it's", table)
    return db


def printed(db, format, *words):
    result = alstab("query", *words, "--db", db, "--format", format)
    assert result.status == 0, result.err
    return result.out


def test_the_terminal_shows_names_as_typed(odd):
    text = printed(odd, "table", "scores")
    assert all(name in text for name in METHODS + DATASETS)
    rows = alstab(
        "query", "compare", *METHODS[2:], "--dataset", DATASETS[3], "--db", odd, "--format", "json"
    )
    assert rows.rows()[0]["wins"] == 1


def test_control_characters_cannot_drive_the_terminal(db):
    out = alstab("sql", "select chr(27) || '[2J' || chr(10) as a", "--db", db).out
    assert out.splitlines()[2:] == ["\\x1b[2J\\n"]


def test_markdown_renders_names_as_typed_and_the_best_in_bold(odd):
    tokens = MarkdownIt().enable("table").parse(printed(odd, "markdown", "scores"))
    inlines = [token.children for token in tokens if token.type == "inline"]
    plain = [parts[0].content for parts in inlines if [part.type for part in parts] == ["text"]]
    assert set(METHODS + DATASETS) <= set(plain)
    assert printed(odd, "markdown", "scores").count("**1 (1)**") == 4


def test_csv_defuses_formulas_and_nothing_else():
    formulas = ["=1+1", "+a", "-2+3", "@sum", "\tx", "\rx", " =x"]
    others = ["a=b", "-1.5", 'a,"b"\nc', "a\rb", -2, -0.1]
    file = io.StringIO()
    write_csv(file, ["=name"], [[value] for value in [*formulas, *others, None, float("nan")]])
    found = [row[0] for row in csv.reader(io.StringIO(file.getvalue(), newline=""))]
    assert found == ["'=name", *("'" + text for text in formulas), *map(str, others), "", ""]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.slow
def test_latex_compiles(odd, filled, tmp_path):
    tables = [printed(odd, "latex", "scores"), printed(odd, "latex", "ranks")]
    tables.append(alstab("sql", "from scores limit 9", "--db", odd, "--format", "latex").out)
    names = "ranks scores curve intelligibility efficiency verdicts rejections claims"
    tables += [printed(filled, "latex", name) for name in names.split()]
    tables.append(printed(filled, "latex", "compare", "qbag", "random"))
    assert r"\textbf{1 (1)}" in tables[0]
    source = r"\documentclass{article}\usepackage{booktabs}\begin{document}" + "\n"
    (tmp_path / "t.tex").write_text(
        source + "\\clearpage\n".join(tables) + r"\end{document}", "utf-8"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "t.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, re.findall("^!.*", done.stdout, re.MULTILINE)


def test_latex_has_symbols_and_a_label_for_each_table(odd, filled):
    text = "".join(
        printed(filled, "latex", *words.split())
        for words in ("ranks", "scores", "verdicts --test 10-fold-t")
    )
    assert all(
        symbol in text for symbol in (r"$\varepsilon$ = 5", r"$\alpha$ = 0.05", r"$\pm$", "$-$0.04")
    )
    labels = re.findall(r"\\label\{tab:(.*)\}", text)
    assert len(set(labels)) == len(labels) == text.count(r"\caption")
    assert "ranks-active-dkm" in labels
    assert r"\label{tab:scores-it-s-score}" in printed(odd, "latex", "scores")
