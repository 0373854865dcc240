"""A program written against a release keeps working, and gets the rows that it got."""

import hashlib
import json
import lzma
import pickle
from pathlib import Path

import pytest
import sklearn

from release import estimators, script, surface

TESTS = Path(__file__).parents[1]
# A record that is made again would agree with any change, so each is pinned here.
FROZEN = {
    "release/362f450/surface.json": "616a676ad336c521",
    "release/362f450/answers.json": "016cde525ccaf513",
    "release/3ecf09d/surface.json": "0a2f777fd4215465",
    "release/3ecf09d/answers.json": "066a71fa57253146",
    "release/3ecf09d/estimators.json": "23408ff08df9b697",
    "release/3ecf09d/estimators.pickle.xz": "1974ee24370e8230",
    "formats/0001/answers.json": "ebd36291390f6115",
    "formats/0001/warehouse.xz": "c276eeb56a005309",
    "formats/0002/answers.json": "72db849a8a2657af",
    "formats/0002/model.json": "c40f87534796a4ad",
    "formats/0002/predicted.json": "37f818bbd7cda431",
    "formats/0002/warehouse.xz": "1518fa0811610017",
    "formats/0003/answers.json": "8b492c6795c09b86",
    "formats/0003/model-2.json": "0de82742009416af",
    "formats/0003/model.json": "f90003481faa43e5",
    "formats/0003/predicted-2.json": "03e9efd3267212dc",
    "formats/0003/predicted.json": "37f818bbd7cda431",
    "formats/0003/warehouse.xz": "4b1997aa9db55e2d",
}
pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")


@pytest.fixture(params=script.SCRIPTS)
def release(request):
    return request.param


@pytest.fixture
def recorded(release):
    folder = TESTS / "release" / release
    return {path.stem: json.loads(path.read_text("utf-8")) for path in folder.glob("*.json")}


@pytest.mark.parametrize("name", FROZEN)
def test_no_record_has_been_made_again(name):
    assert hashlib.sha256((TESTS / name).read_bytes()).hexdigest()[:16] == FROZEN[name]


def accepts_all_of(now, then):
    return (
        now["is_switch"] == then["is_switch"]
        and now["repeats"] >= then["repeats"]
        and now["is_required"] <= then["is_required"]
        and (not now["choices"] or set(now["choices"]) >= set(then["choices"] or ["any"]))
    )


def test_every_command_takes_what_it_took(recorded):
    today = surface.commands()
    for name, then in recorded["surface"]["commands"].items():
        now = today[name]
        for flag, form in then["flags"].items():
            assert accepts_all_of(now["flags"][flag], form), (name, flag)
        count = len(then["arguments"])
        for pair in zip(now["arguments"][:count], then["arguments"], strict=True):
            assert accepts_all_of(*pair), name
        added = [form for flag, form in now["flags"].items() if flag not in then["flags"]]
        assert not any(form["is_required"] for form in added + now["arguments"][count:]), name


def test_every_export_takes_what_it_took(recorded):
    today = surface.exports()
    for name, then in recorded["surface"]["exports"].items():
        now = today[name]
        if then is None:
            continue
        by_place = [one["name"] for one in then if one["kind"] == "POSITIONAL_OR_KEYWORD"]
        assert [one["name"] for one in now][: len(by_place)] == by_place, name
        named = {one["name"]: one for one in now}
        for old in then:
            new = named.pop(old["name"])
            assert new["kind"] == old["kind"], (name, old)
            assert old["default"] in (None, new["default"]), (name, old)
        assert all(one["default"] or "VAR" in one["kind"] for one in named.values()), name


def test_views_keep_their_columns_and_macros_their_parameters(recorded, db):
    for kind, today in surface.definitions(db).items():
        for name, then in recorded["surface"][kind].items():
            assert today[name][: len(then)] == then, name


def roughly(value):
    return pytest.approx(value, rel=1e-9) if isinstance(value, float) else value


def test_a_script_prints_the_rows_that_it_printed(release, recorded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    today = script.answers(release)
    for line, then in recorded["answers"].items():
        now = today[line]
        if release == "362f450" and line.startswith("stability"):
            now = now[:-1] if now[-1]["criterion"] == "stable" else now
        assert len(now) == len(then), line
        for new, old in zip(now, then, strict=True):
            kept = dict(list(new.items())[: len(old)])
            assert list(kept) == list(old), line
            if line == "show --model line" or (old.get("version", 0) > 1 and "recurrence" in old):
                old["recurrence"] = kept["recurrence"]  # corrected: it ignored the last version
            is_cart = "cart" in (*line.split(), old.get("model"))
            if is_cart and "recurrence" in old and sklearn.__version__.startswith("1.6."):
                old["recurrence"] = kept["recurrence"]  # that version grows other trees on blanks
            assert kept == {name: roughly(value) for name, value in old.items()}, line


@pytest.mark.parametrize("release", list(script.SCRIPTS)[1:])  # the first has no such record
def test_a_pickled_estimator_says_what_it_said(release, recorded):
    content = lzma.decompress((TESTS / "release" / release / "estimators.pickle.xz").read_bytes())
    loaded = pickle.loads(content)
    for name, then in recorded["estimators"].items():
        for estimator in (loaded[name], pickle.loads(pickle.dumps(loaded[name]))):
            now = estimators.answers(estimator)
            for method, values in then.items():
                assert now[method] == list(map(roughly, values)), (name, method)
