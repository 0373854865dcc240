"""The commands, and the files that they write."""

import errno
import subprocess
import sys
from pathlib import Path

import pytest

from support import alstab

TREE = "plain/random/entropy/1"


@pytest.mark.parametrize(
    ("words", "name", "signature"),
    [
        (["curve", "--dataset", "plain", "--statistic", "size"], "a.png", b"\x89PNG"),
        (["ranks", "--study", "ensembles", "--scheme", "5x2"], "a.PDF", b"%PDF"),
        (["tradeoff", "--study", "resample", "--measure", "kappa"], "a.svg", b"<?xml"),
        (["verdicts", "--correction", "holm"], "a.svg", b"<?xml"),
        (["null", "--alpha", "0.1"], "a.svg", b"<?xml"),
        (["tree", TREE, "--depth", "2"], "a.pdf", b"%PDF"),
        (["diff", TREE, f"{TREE}/1", "--epsilon", "5"], "a.svg", b"<?xml"),
    ],
)
def test_the_ending_decides_the_format(studied, tmp_path, words, name, signature):
    result = alstab("plot", *words, "--db", studied.path, "-o", tmp_path / name)
    assert (result.status, result.out) == (0, ""), result.err
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert (tmp_path / name).read_bytes().startswith(signature)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["plot", "ranks", "-o", "a.jpg"], "End the name in .png, .svg or .pdf"),
        (["plot", "ranks", "-o", "absent/a.png"], "The folder absent does not exist"),
        (["plot", "ranks", "-o", "."], "is a folder"),
        (["plot", "curve", "--dataset", "plane"], "Did you mean 'plain'"),
        (["plot", "curve", "--study", "resample"], "needs one of kind active"),
        (["plot", "tradeoff", "--study", "resample", "--statistic", "prevstab"], "nothing to draw"),
        (["plot", "tree", TREE, "--depth", "0"], "--depth must be"),
        (["plot", "diff", TREE, "plain", "--epsilon", "-1"], "--epsilon, a percentage, must be"),
        (["report", "-o", "a.pdf"], "End the name in .html or .htm"),
        (["report", "--study", "activ"], "Did you mean 'active'"),
        (["report", "--alpha", "5"], "--alpha must"),
        (["stability", "iris", "--report", "absent/a.html"], "The folder absent does not exist"),
    ],
)
def test_bad_input_gets_a_message_and_no_file(studied, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    result = alstab(*words, "--db", studied.path)
    assert result.status == 1
    assert message in result.err
    assert not list(tmp_path.iterdir())


def test_an_empty_warehouse_has_nothing_to_report(db, tmp_path):
    result = alstab("report", "--db", db, "-o", tmp_path / "a.html")
    assert result.status == 1
    assert "no model or study to report on" in result.err


@pytest.mark.parametrize(
    ("words", "name"), [(["plot", "null"], "a.svg"), (["report", "--study", "null"], "a.html")]
)
def test_a_full_disk_leaves_the_old_file(studied, tmp_path, monkeypatch, words, name):
    def write_a_little(path, content):
        path.write_text("cut short")
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / name).write_text("old")
    monkeypatch.setattr(Path, "write_bytes", write_a_little)
    result = alstab(*words, "--db", studied.path, "-o", tmp_path / name, "--replace")
    assert result.status == 1
    assert "No space left on device" in result.err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "old"}


def test_the_same_rows_give_the_same_file_and_a_link_stays_a_link(studied, tmp_path):
    first, link = tmp_path / "first.svg", tmp_path / "link.svg"
    link.symlink_to("second.svg")
    for path in (first, link):
        studied.plot_verdicts(tests="5x2cv-t", path=path)
    assert link.is_symlink()
    assert first.read_bytes() == (tmp_path / "second.svg").read_bytes()


def test_matplotlib_is_loaded_only_to_draw_and_pyplot_never(studied):
    script = (
        "import sys, alstab.cli.main; from alstab import Warehouse\n"
        "assert not {'matplotlib', 'pandas', 'jinja2'} & set(sys.modules)\n"
        "assert Warehouse(sys.argv[1]).plot_null()._repr_png_()[1:4] == b'PNG'\n"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, studied.path], check=True)
