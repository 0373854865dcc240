"""The HTML report, as text and in a browser."""

import html
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from alstab import Warehouse
from alstab.report import sections
from alstab.report.page import leader_findings
from alstab.storage.store import Store
from keyword_queries import ranks
from looking import AWKWARD
from made_up import add_folds, add_table
from support import alstab

SCRIPT, BOLD, MATH, JAPANESE = AWKWARD
BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)


def contents(page, opening, closing):
    found = re.findall(f"{opening}(.*?){closing}", page.read_text(encoding="utf-8"), re.DOTALL)
    return [html.unescape(" ".join(re.sub("<[^>]+>", "", text).split(" "))) for text in found]


def test_the_findings_come_first_and_then_a_chapter_for_each_study(report):
    assert contents(report, "<h2>", "</h2>") == [
        "Findings",
        "Active learning",
        "Ensembles",
        "Stability",
        "Labelling: suggest-pool",
        "Imported trees",
        f"Imported scores: {SCRIPT}",
        "The tests under a true null",
    ]
    [opening] = contents(report, '<section id="findings">', "</section>")
    # Four methods in one order on 12 datasets.
    assert f"{SCRIPT} ranks first (1.00 on average) and is significantly better than " in opening
    assert f"{MATH} and {JAPANESE}." in opening
    assert "2 of 4 by 10-fold-t" in opening


@pytest.mark.parametrize(
    ("table", "sentence"),
    [
        ({"a": [1, 2], "b": [2, 1], "c": [3, 3]}, "a and b rank first (1.50 on average), but no"),
        ({"a": [1], "b": [2]}, "a ranks first, on one dataset, which is too few for a test."),
        ({"a": [1, 2] * 4, "b": [2, 1] * 3 + [2, 3], "c": [4] * 8}, "significantly better than c."),
    ],
)
def test_a_finding_claims_no_more_than_the_test(db, table, sentence):
    with Store(db).write() as connection:
        add_table(connection, "mine", table)
        [finding] = leader_findings(ranks(connection).records)
    assert sentence in finding.text


def test_the_sql_behind_each_table_runs(studied, report):
    queries = contents(report, "<summary>SQL</summary><pre>", "</pre>")
    assert len(queries) > 20
    with Store(studied.path).read() as connection:
        for query in queries:
            assert connection.execute(query).fetchone(), query


def test_the_command_in_the_report_repeats_the_study(studied, report, tmp_path):
    copy = Warehouse(shutil.copy(studied.path, tmp_path / "copy.duckdb"))
    words = shlex.split(contents(report, '<pre class="command">', "</pre>")[0].replace("\\\n", ""))
    words[words.index("--study") + 1] = "again"
    result = alstab(*words[1:], "--jobs", 1, "--db", copy.path)
    assert result.status == 0, result.err
    first, second = (copy.scores("size", study=name)["score"] for name in ("active", "again"))
    assert list(first) == list(second)


def test_few_datasets_get_curves_and_many_the_commands(studied, report, tmp_path, monkeypatch):
    def curves(page):
        return len(contents(page, 'aria-label="Curves of ', '"'))

    assert curves(report) == 3
    monkeypatch.setattr(sections, "_MOST_WITH_CURVES", 1)
    monkeypatch.chdir(tmp_path)
    page = studied.report("many.html", study="active")
    assert curves(page) == 0
    for line in contents(page, '<pre class="command">', "</pre>")[0].splitlines():
        result = alstab(*shlex.split(line)[1:], "--db", studied.path)
        assert result.status == 0, result.err
    assert (tmp_path / "curve.png").exists()
    assert curves(tmp_path / "report.html") == 3


def test_a_report_on_an_active_study_loads_no_learner(studied, tmp_path):
    code = (
        "import sys, alstab; alstab.Warehouse(sys.argv[1]).report(sys.argv[2], study='active');"
        "assert not {'numba', 'scipy', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, studied.path, tmp_path / "a.html"], check=True)


def test_imported_folds_get_verdicts_and_an_empty_cell_a_note(db, tmp_path):
    cells = [
        (dataset, method, 1, fold, step + fold % 3 * (1 + step) / 10)
        for dataset in "xy"
        for step, method in enumerate("ab")
        for fold in range(1, 6)
    ]
    with Store(db).write() as connection:
        add_folds(connection, "folds", cells)
        add_table(connection, "holed", {"a": [1, None], "b": [None, 2]})
    text = Warehouse(db).report(tmp_path / "a.html").read_text(encoding="utf-8")
    assert "of 2 by nadeau-bengio" in text
    assert "There is no score for b on 0, a on 1" in text


def test_stability_writes_a_report_on_its_table_alone(studied, tmp_path):
    db, page = shutil.copy(studied.path, tmp_path / "copy.duckdb"), tmp_path / "iris.html"
    result = alstab("stability", "iris", "--runs", 5, "--jobs", 1, "--report", page, "--db", db)
    assert result.status == 0, result.err
    assert contents(page, "<h2>", "</h2>") == ["Findings", "Stability"]
    [opening] = contents(page, '<section id="findings">', "</section>")
    assert re.search(r"The rules are .*? \d+%", " ".join(result.out.split()))[0] in opening
    assert "plain" not in contents(page, "<summary>", "</summary>") + contents(
        page, "<td>", "</td>"
    )


@pytest.mark.skipif(BROWSER is None, reason="no Chromium is installed")
def test_in_a_browser_at_desktop_and_phone_width(report, tmp_path):
    viewer = shutil.copy(Path(__file__).with_name("viewer.html"), tmp_path)
    shutil.copy(report, tmp_path / "report.html")
    shown = subprocess.run(
        [
            BROWSER,
            "--headless",
            "--no-sandbox",  # it cannot start as root otherwise
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--allow-file-access-from-files",
            f"--user-data-dir={tmp_path / 'profile'}",
            "--dump-dom",
            Path(viewer).as_uri(),
        ],
        capture_output=True,
        encoding="utf-8",
        timeout=300,
        check=True,
    ).stdout
    views = json.loads(html.unescape(re.search("<output>(.*)</output>", shown, re.DOTALL)[1]))
    assert [view["width"] for view in views] == [1280, 375]
    for view in views:
        assert view["faults"] == []
        assert view["figures"] > 20
        assert view["sqlShown"] == [False, True]
        assert set(AWKWARD) <= set(view["cells"]) & set(view["labels"])
