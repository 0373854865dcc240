"""Users' text stays text in every format, and no format loses any of it unannounced."""

import csv
import io
import re
import shutil

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from alstab.cli.output import print_rows, print_stream
from alstab.storage.output_files import write_csv
from alstab.storage.sql import Rows
from alstab.storage.store import Store
from alstab.tables import number, pivot, text
from looking import assert_compiles, needs_latex
from made_up import add_table
from support import alstab

METHODS = ["[bold]x[/]", "50% & $x_1$ #{~^\\", "<script>|*a*`b`", "O'Neil\"; drop --"]
DATASETS = ["=1+1", "[1] *", "é中 😀 þ", "_a_ &amp; \\\\"]


@pytest.fixture(scope="module")
def odd(tmp_path_factory, _empty_file):
    db = shutil.copy(_empty_file, tmp_path_factory.mktemp("odd") / "odd.duckdb")
    table = pd.DataFrame([[1, 2, 3, 4]] * 4, index=DATASETS, columns=METHODS)
    with Store(db).write() as connection:
        add_table(connection, "it's", table)
    return db


def printed(db, format, *words):
    result = alstab("query", *words, "--db", db, "--format", format)
    assert result.status == 0, result.err
    return result.out


def test_the_terminal_shows_names_as_typed(odd):
    shown = printed(odd, "table", "scores")
    assert all(name in shown for name in METHODS + DATASETS)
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
    assert found == ["'=name", *("'" + shown for shown in formulas), *map(str, others), "", ""]


@needs_latex
def test_latex_compiles_with_any_names(odd, tmp_path):
    tables = [printed(odd, "latex", "scores"), printed(odd, "latex", "ranks")]
    tables.append(alstab("sql", "from scores limit 9", "--db", odd, "--format", "latex").out)
    assert r"\textbf{1 (1)}" in tables[0]
    assert_compiles(tables, tmp_path)


def test_latex_has_symbols_and_a_label_for_each_table(odd, filled):
    shown = "".join(
        printed(filled, "latex", *words.split())
        for words in ("ranks --epsilon 5", "scores", "verdicts --test 10-fold-t")
    )
    assert all(
        symbol in shown
        for symbol in (r"$\varepsilon$ = 5", r"$\alpha$ = 0.05", r"$\pm$", "$-$0.04")
    )
    labels = re.findall(r"\\label\{tab:(.*)\}", shown)
    assert len(set(labels)) == len(labels) == shown.count(r"\caption")
    assert "ranks-active-dkm" in labels
    assert r"\label{tab:scores-it-s-score}" in printed(odd, "latex", "scores")


@pytest.mark.parametrize("width", [5, 30, 100])
def test_no_word_is_cut_or_broken_however_narrow_the_terminal(capsys, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    row = [123456789, "several short words " * 4, "w" * 60, "温度 " * 20, "one " + "x" * 25]
    print_stream(list("abcde"), [row], "table")
    body = capsys.readouterr().out.splitlines()[2:]
    assert sorted(" ".join(body).split()) == sorted(" ".join(map(str, row)).split())


def test_a_terminal_says_how_many_rows_it_leaves_out_and_other_formats_leave_none(capsys):
    rows = [[f"row{index}"] for index in range(1_003)]
    print_stream(["a"], rows, "table")
    assert capsys.readouterr().out.splitlines()[-2:] == [
        "row999",
        "Left out: 3 more rows. --format csv lists them all.",
    ]
    for format in ("csv", "json", "markdown", "latex"):
        print_stream(["a"], rows, format)
        assert len(re.findall(r"row\d", capsys.readouterr().out)) == len(rows)


@pytest.mark.parametrize(("format", "parts"), [("table", 3), ("latex", 2), ("markdown", 1)])
def test_a_wide_grid_is_split_and_each_part_names_its_rows(capsys, format, parts):
    records = [{"dataset": "iris", "method": f"classifier-{n:02}", "score": n} for n in range(15)]

    def layout(records):
        return [pivot(records, [text("dataset")], number("method", "score"), "Scores", ["Legend"])]

    print_rows(Rows([], records), format, layout)
    out = capsys.readouterr().out
    assert re.findall(r"classifier-\d+", out) == [record["method"] for record in records]
    assert (out.count("iris"), out.count("(continued)"), out.count("Legend")) == (
        parts,
        parts - 1,
        1,
    )


@needs_latex
def test_eight_methods_make_one_latex_table_that_fits_the_line(capsys, tmp_path):
    records = [{"dataset": "iris", "method": f"m{n}", "score": ".123±.004 (3.5)"} for n in range(8)]
    grid = pivot(records, [text("dataset")], text("method", "score"), "Scores")
    print_rows(Rows([], records), "latex", lambda _: [grid])
    out = capsys.readouterr().out
    assert out.count(r"\begin{tabular}") == 1
    for packages, fits in [("booktabs", False), ("booktabs,graphicx", True)]:
        assert_compiles([out], tmp_path, packages)
        assert ("Overfull" not in (tmp_path / "t.log").read_text("latin-1")) == fits
