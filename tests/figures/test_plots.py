"""Each figure shows the rows of its query, and can be read."""

import re
from collections import Counter
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_rgb

from alstab import AlstabError, AlstabWarning, Warehouse, registry
from alstab.report import tree_plot
from alstab.report.canvas import Palette, font_families, missing_characters
from alstab.storage.store import Store
from looking import AWKWARD, assert_readable, texts
from made_up import add_table

SCRIPT, BOLD, MATH, JAPANESE = AWKWARD
TREE, OTHER = "plain/bootstrap/entropy/1", "plain/bootstrap/entropy/2"

pytestmark = pytest.mark.filterwarnings("ignore:No installed font")


def line_of(axes, label):
    [line] = [line for line in axes.lines if line.get_label() == label]
    return line


def leaf_boxes(figure):
    return [box for box in figure.axes[0].patches if box.get_label() == "leaf"]


@pytest.mark.parametrize("statistic", ["error", "prevstab"])
def test_a_curve_runs_over_the_share_of_the_pool(studied, statistic):
    asked = {"datasets": "plain", "criterion": "dkm"}
    figure = studied.plot_curve(statistic, **asked)
    [axes] = figure.axes
    rows = studied.curve(statistic, methods="uncert", **asked)
    # Of 150 rows 50 are held out and 15 labelled at the start, which leaves a pool of 85.
    line = line_of(axes, "uncert")
    assert line.get_xdata() == pytest.approx(list((rows["labelled"] - 15) / 85))
    assert line.get_ydata() == pytest.approx(list(rows["score"]))
    band = axes.collections[-1].get_paths()[0].vertices[:, 1]
    assert band.max() == pytest.approx((rows["score"] + rows["standard_error"]).max())
    assert_readable(figure)


def test_the_grid_has_a_panel_for_each_dataset_and_criterion(studied):
    figure = studied.plot_curve("runstab", epsilon=2.5)
    titles = {axes.get_title("left") for axes in figure.axes}
    assert titles == {f"{d}, {c}" for d in (MATH, "plain") for c in ("entropy", "dkm")}
    assert_readable(figure)


def test_the_tradeoff_shows_means_over_the_datasets(studied):
    figure = studied.plot_tradeoff(criterion="dkm", epsilon=5)
    error = studied.scores("error", criterion="dkm", methods="uncert")
    stability = studied.scores("runstab", criterion="dkm", methods="uncert", epsilon=5)
    [(point, _, (across, _))] = [c for c in figure.axes[0].containers if c.get_label() == "uncert"]
    assert point.get_xydata()[0] == pytest.approx([error.score.mean(), stability.score.mean()])
    length = np.ptp(across.get_segments()[0][:, 0])
    assert length / 2 == pytest.approx(np.hypot(*error["standard_error"]) / 2)
    assert_readable(figure)


def test_a_method_keeps_its_look_when_another_is_left_out(studied):
    looks = [
        line_of(studied.plot_curve(datasets="plain", criterion="dkm", methods=m).axes[0], "uncert")
        for m in (None, "uncert")
    ]
    looks.append(line_of(studied.plot_ranks(criterion="dkm").axes[0], "stem of uncert"))
    assert len({line.get_color() for line in looks}) == 1
    assert looks[0].get_marker() == looks[1].get_marker()
    assert Palette(["mine", "uncert"]).line("uncert") == Palette(["uncert"]).line("uncert")


def test_eight_methods_have_eight_colours_and_a_name_keeps_its_own():
    known = [*registry.CLASSIFIERS, *registry.SAMPLERS, *(f"mine-{n}" for n in range(12))]
    for seed in range(200):
        names = np.random.default_rng(seed).choice(known, 8, replace=False).tolist()
        assert len(set(map(Palette(names).colour, names))) == 8
    for name, rivals in [("cart", (["dkm"], ["logistic", "risk"])), ("mine", ([], ["random"]))]:
        assert len({Palette([*others, name]).colour(name) for others in rivals}) == 1


@pytest.mark.parametrize(
    ("figure", "asked", "gone", "kept"),
    [
        ("ranks", {}, "Error|Average rank", "dkm"),
        ("matrix", {"learner": "dkm"}, "Error|dkm|row", "uncert"),
        ("curve", {"datasets": "plain"}, "plain", "entropy"),
        ("tree", {"tree": TREE}, "plain,|A leaf gives", "0%"),
    ],
)
def test_a_bare_figure_has_no_title_or_caption_but_names_its_panels(
    studied, figure, asked, gone, kept
):
    usual, bare = (getattr(studied, f"plot_{figure}")(bare=flag, **asked) for flag in (False, True))
    assert re.search(gone, " ".join(texts(usual)))
    assert not re.search(gone, " ".join(texts(bare)))
    assert kept in texts(bare)
    assert_readable(bare)


def test_methods_differ_in_grey_print():
    names = ["random", "uncert", *(f"mine {n}" for n in range(18))]
    styles = [Palette(names).line(name) for name in names]
    assert len({(style["marker"], style["linestyle"]) for style in styles}) == len(names)


def test_the_grid_of_verdicts_has_each_in_its_place(studied):
    figure = studied.plot_verdicts(tests="10-fold-t")
    cells = sorted(figure.axes[0].patches, key=lambda box: (box.get_y(), box.get_x()))[:4]
    assert [box.get_label() for box in cells] == ["win", "none", "loss", "none"]
    assert list(studied.verdicts(tests="10-fold-t")["verdict"]) == ["win", "none", "loss", "none"]
    assert "2 of 4 significant" in texts(figure)
    assert_readable(studied.plot_verdicts())


def test_the_null_figure_shows_type_one_error_and_power(studied):
    figure = studied.plot_null()
    rates = studied.rejections().query("test == '5x2cv-f'")["rate"].tolist()
    assert list(line_of(figure.axes[0], "5x2cv-f").get_xdata()) == rates[:1]
    assert list(line_of(figure.axes[1], "5x2cv-f").get_ydata()) == rates
    assert_readable(figure)


@pytest.fixture(params=["top down", "indented"])
def _each_layout(request, monkeypatch):
    if request.param == "indented":
        monkeypatch.setattr(tree_plot, "_PAGE_WIDTH", 0)


@pytest.mark.usefixtures("_each_layout")
def test_a_leaf_is_darker_the_more_it_recurs(studied):
    figure = studied.plot_tree(TREE, epsilon=5)
    shares = studied.show(TREE, epsilon=5)["recurrence"].dropna().to_numpy()
    light = np.array([sum(to_rgb(box.get_facecolor())) for box in leaf_boxes(figure)])
    assert len(set(shares)) > 1
    assert (np.sign(light[:, None] - light) == np.sign(shares - shares[:, None])).all()
    assert all(name in " ".join(texts(figure)) for name in AWKWARD)
    assert_readable(figure)


@pytest.fixture(scope="module")
def is_shared(studied):
    """For each leaf of the two trees, whether the other tree has its region."""
    regions = studied.diff(TREE, OTHER, epsilon=5).query("held_by == 'both'")
    return [
        region in set(regions[side])
        for tree, side in ((TREE, "region_a"), (OTHER, "region_b"))
        for region in studied.show(tree)["region_id"].dropna()
    ]


@pytest.mark.usefixtures("_each_layout")
def test_only_shared_regions_are_shaded(studied, is_shared):
    figure = studied.plot_diff(TREE, OTHER, epsilon=5)
    assert set(is_shared) == {True, False}
    assert [to_rgb(box.get_facecolor()) != (1, 1, 1) for box in leaf_boxes(figure)] == is_shared
    assert set(Counter(text for text in texts(figure) if text[0] == "#").values()) == {2}
    assert_readable(figure)


def test_no_branch_runs_through_a_leaf(studied):
    figure = studied.plot_diff(TREE, OTHER)
    for box in leaf_boxes(figure):
        for line in figure.axes[0].lines:
            assert not line.get_path().intersects_bbox(box.get_bbox(), filled=False)


def test_a_large_tree_is_refused_with_a_depth_that_fits(studied, monkeypatch):
    monkeypatch.setattr(tree_plot, "_MOST_NODES", 4)
    with pytest.raises(AlstabError, match="--depth 1"):
        studied.plot_tree(TREE)
    shown = "\n".join(texts(studied.plot_tree(TREE, depth=1)))
    hidden = sum(map(int, re.findall(r"^(\d+) leaves$", shown, re.MULTILINE)))
    assert hidden == len(studied.show(TREE).query("depth > 1").dropna(subset="class"))


def test_names_stay_text_whatever_the_users_settings(studied, tmp_path):
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        figure = studied.plot_ranks(study=SCRIPT, path=tmp_path / "ranks.svg")
        assert matplotlib.rcParams["font.size"] == 30
    drawing = ElementTree.parse(tmp_path / "ranks.svg")
    assert set(AWKWARD) <= {element.text for element in drawing.iterfind(".//{*}text")}
    assert not drawing.findall(".//{*}script")
    assert_readable(figure)


@pytest.mark.skipif(
    bool(missing_characters(JAPANESE, font_families(JAPANESE))), reason="no CJK font is installed"
)
@pytest.mark.filterwarnings("error")
def test_another_script_is_set_in_an_installed_font(studied, tmp_path):
    # Saved by the caller, so that matplotlib would warn of a glyph that it lacks.
    studied.plot_ranks(study=SCRIPT).savefig(tmp_path / "own.png")


def test_a_character_that_no_font_has_is_named_once(db, tmp_path):
    with Store(db).write() as connection:
        add_table(connection, "odd", {"a\u0378": [1, 1], "b\x07" + "w" * 80: [2, 2]})
    with pytest.warns(AlstabWarning, match=r"No installed font has .*U\+0378") as warned:
        figure = Warehouse(db).plot_ranks(path=tmp_path / "odd.svg")
    # Not every warning: the collector may warn of another test's garbage at any time.
    assert sum(issubclass(one.category, UserWarning) for one in warned) == 1
    assert "b\\x07" in "".join(ElementTree.parse(tmp_path / "odd.svg").getroot().itertext())
    assert figure.get_figwidth() < 9
