"""The manual's examples run, print what it shows, and link to what exists."""

import re
import runpy
import shlex
import shutil

import pandas as pd
import pytest
import typer
from sklearn.base import clone

from alstab import Warehouse
from alstab.cli.main import application
from models.machines import machines
from support import ROOT, alstab

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def commands(text):
    lines = (line for line in text.splitlines() if line.startswith("alstab "))
    return [shlex.split(line, comments=True)[1:] for line in lines]


def follow(page, skipping=(), names=None):
    """Run a page from top to bottom. A block of text shows lines of the last command's output."""
    names, printed, steps = {} if names is None else names, "", 0
    names["__name__"] = "example"
    for language, text in blocks(page):
        if language == "python":
            exec(text, names)
        elif language == "sql":
            assert len(Warehouse().sql(text)), text
        elif language == "text":
            assert set(text.splitlines()) - {"..."} <= set(printed.splitlines()), printed
        for words in commands(text) if language == "sh" else ():
            if not set(words) & set(skipping):
                result = alstab(*words)
                assert result.status == 0, (words, result.err)
                printed = result.out + result.err
        steps += 1
    return steps


@pytest.fixture(scope="module")
def _demo(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "demo.duckdb"
    result = alstab("demo", "--runs", 2, "--jobs", 1, "--db", path)
    assert result.status == 0, result.err
    return path, result


@pytest.fixture
def demo(_demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ALSTAB_DB", str(shutil.copy(_demo[0], tmp_path / "alstab-demo.duckdb")))
    return _demo[1]


@pytest.mark.parametrize("name", ["tutorial", "python", "estimators", "models"])
def test_a_page_can_be_followed_in_an_empty_folder(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert follow(DOCS / f"{name}.md") > 0


def test_the_page_on_other_programs_trees_runs_and_converts_lightgbms_truly(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    assert follow(DOCS / "trees.md", ["churn", "churn.csv", "churn/rpart"], names) == 5
    table = pd.read_csv(ROOT / "tests/importing/printed/parts.csv").rename(
        columns={"heat (C)": "h"}
    )
    X, y = table[["h", "shifts", "paint", "gap"]].astype({"paint": "category"}), table.state
    small = {"min_child_samples": 3, "min_data_per_group": 3, "max_cat_to_onehot": 1, "cat_l2": 0}
    model = clone(names["model"]).set_params(cat_smooth=1, **small).fit(X, y)
    root = model.booster_.dump_model()["tree_info"][0]["tree_structure"]
    tree = names["convert"](root, X, model.classes_)
    X.loc[::5, "gap"] = None  # where the tree has met no blank
    [tree_id] = Warehouse().import_trees(tree, X, y, dataset="parts").tree_id
    stored = Warehouse().sql(f"from predictions where tree_id = {tree_id} order by example")
    assert stored.predicted.tolist() == model.predict(X).tolist()
    assert stored.region_id.notna().all()
    assert "'values'" in str(tree)


@pytest.mark.parametrize(
    ("name", "skipping"), [("sql", []), ("figures", ["kr-vs-kp", "table.csv", "report"])]
)
def test_a_page_can_be_followed_after_the_demo(demo, name, skipping):
    assert follow(DOCS / f"{name}.md", skipping) > 3


def test_the_readmes_python_runs_after_the_demo(demo):
    (example,) = (text for language, text in blocks(ROOT / "README.md") if language == "python")
    names = {}
    exec(example, names)
    assert names["a"].get_n_leaves() > 1


def test_the_demo_ranks_the_samplers_and_its_next_queries_run(demo):
    ranked = Warehouse().ranks("runstab", learner="entropy")
    rows = re.findall(r"^(\w+) +(\d\.\d\d) +(\d\.\d\d)$", demo.out, re.MULTILINE)
    assert len(rows) == 5
    assert rows == [
        (row.method, f"{row.average_rank:.2f}", f"{row.error_rank:.2f}")
        for row in ranked.sort_values("average_rank", kind="stable").itertuples()
    ]
    assert len(demo.out.splitlines()) < 15
    said = " ".join(demo.out.split())
    assert all(words in said for words in ("RunStab is how alike", "are ranked, 1 being"))
    queries = [shlex.split(line)[1:] for line in demo.err.splitlines() if "alstab query" in line]
    assert len(queries) == 4
    for words in queries:
        assert alstab(*words).out


def test_a_demo_of_one_run_has_no_runstab_and_ranks_on_error(db):
    result = alstab("demo", "--runs", 1, "--jobs", 1, "--db", db)
    assert re.search(r"^sampler +rank on error$.*^qbag", result.out, re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def root_command():
    return typer.main.get_command(application())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_shown_has_those_flags(root_command, page):
    shown = [text for language, text in blocks(page) if language != "text"]
    shown += re.findall(r"`(alstab [^`\n]+)`", page.read_text("utf-8"))
    for words in commands("\n".join(shown)):
        command = root_command
        while words and hasattr(command, "commands") and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        flags = {flag for option in command.params for flag in option.opts + option.secondary_opts}
        assert {word for word in words if word.startswith("-")} <= flags | {"--help"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_page_of_commands_is_their_help():
    generator = runpy.run_path(str(DOCS / "write_commands.py"))

    def words(text):
        # Each release of Typer lays out types and defaults in its own way.
        return set(re.findall(r"--[\w-]+|(?<=## ).*|(?<=\n\n  )[A-Z].*", text))

    assert words(generator["PAGE"].read_text("utf-8")) == words(generator["page"]()), (
        "make commands"
    )


def test_the_page_on_sql_names_every_view(db):
    views = Warehouse(db).sql("select view_name from duckdb_views() where not internal").view_name
    assert set(views) <= set(re.findall(r"`(\w+)`", (DOCS / "sql.md").read_text("utf-8")))


def test_the_readmes_two_jobs_run_as_printed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    readme = (ROOT / "README.md").read_text("utf-8")
    jobs = readme[readme.index("## What drives") : readme.index("## Two studies")]
    (page := tmp_path / "jobs.md").write_text(jobs, "utf-8")
    machines().rename(columns={"state": "bad"}).to_csv("loans.csv", index=False)
    machines(seed=1).rename(columns={"state": "bad"}).to_csv("june.csv", index=False)
    assert follow(page) == 4
