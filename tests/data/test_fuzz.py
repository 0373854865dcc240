"""Our own readers give a sound result or an AlstabError, whatever they are fed.

Refusing everything would satisfy that, so each test also counts how much was read, and harmless
edits must change nothing.
"""

import copy
import json
import tracemalloc
from collections import Counter
from contextlib import contextmanager
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from data.fuzzing import PIECES, PLAIN, SAMPLES, check_dataset, try_case
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from alstab import AlstabError, load_model
from alstab.plugins import parse_method_spec
from formats.freeze import rows_for
from support import load

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")

MODELS = sorted((Path(__file__).parents[1] / "formats").glob("*/model*.json"))
MOST_BYTES = 200 << 20

# The deadline is for a reader that runs away. It is a thousand times what one needs.
fuzzed = settings(
    derandomize=True,
    database=None,
    deadline=60_000,
    max_examples=120,
    suppress_health_check=list(HealthCheck),
)
pieces = st.sampled_from(PIECES) | st.text(max_size=3)
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 9)
    | st.integers()
    | st.floats()
    | st.sampled_from(["a", "site", "other", "virginica", "date", "nominal", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(pieces, inner, max_size=2),
    max_leaves=4,
)


@contextmanager
def tallied(outcomes):
    """Counts the block as read or refused. Either way it must take little memory."""
    tracemalloc.start()
    try:
        yield
        outcomes["read"] += 1
    except AlstabError:
        outcomes["refused"] += 1
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < MOST_BYTES


def assert_mixed(outcomes):
    """Some damage is harmless and some is not, so neither outcome may be rare."""
    assert min(outcomes["read"], outcomes["refused"]) >= outcomes.total() / 30 > 0, outcomes


@st.composite
def edited(draw, text, pieces=pieces):
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.sampled_from(range(len(text) + 1)))
        added = draw(pieces) * draw(st.sampled_from([0, 1, 1, 1, 2, 900]))
        text = text[:start] + added + text[start + draw(st.sampled_from([0, 0, 1, 5, 40])) :]
    return text


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


@pytest.mark.parametrize("file", MODELS, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_a_model_s_json(file, tmp_path):
    text, outcomes = file.read_text("utf-8"), Counter()
    table = rows_for(json.loads(text)["model"])[::10]

    @settings(fuzzed, max_examples=60)
    @given(st.data())
    def damage(data):
        document = json.loads(text)
        for _ in range(data.draw(st.integers(1, 2))):
            *above, key = data.draw(st.sampled_from(list(places(document))))
            holder = reduce(getitem, above, document)
            # A neighbour's value is often valid here, so the damage gets past the first checks.
            neighbours = list(holder.values() if isinstance(holder, dict) else holder)
            holder[key] = copy.deepcopy(data.draw(json_values | st.sampled_from(neighbours)))
            if data.draw(st.integers(0, 5)) == 5:
                del holder[key]
        (path := tmp_path / "model.json").write_text(json.dumps(document), "utf-8")
        with tallied(outcomes):
            model = load_model(path)
            probabilities = np.asarray(model.predict_proba(table))
            assert ((probabilities >= 0) & (probabilities <= 1)).all()
            assert probabilities.sum(axis=1) == pytest.approx(1)
            assert set(model.predict(table)) <= set(document["classes"])
            assert len(model.rules(table)) == len(table)
            assert json.loads(model.to_json())["classes"] == list(document["classes"])

    damage()
    assert_mixed(outcomes)


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_files_of_each_kind(tmp_path, name):
    assert_mixed(Counter(try_case(seed, tmp_path, name) for seed in range(60)))


@pytest.mark.parametrize("name", ["t.arff", "t.names"])
def test_damaged_declarations(saved, name):
    outcomes = Counter()
    saved(PLAIN, "t.data")

    @fuzzed
    @given(edited(SAMPLES[name]))
    def damage(text):
        with tallied(outcomes):
            check_dataset(load(saved(text, name)))

    damage()
    assert_mixed(outcomes)


@pytest.mark.parametrize(("name", "comment"), [("t.arff", "%"), ("t.names", "|")])
@settings(fuzzed, max_examples=30)
@given(data=st.data())
def test_comments_and_blank_lines_change_nothing(saved, name, comment, data):
    remarks = st.lists(pieces.filter(str.isprintable), max_size=5).map("".join)
    endings = st.sampled_from(["", " ", "\n"]) | remarks.map(f" {comment}{{}}".format)
    lines = [line + data.draw(endings) for line in SAMPLES[name].splitlines()]
    saved(PLAIN, "t.data")
    dataset = load(saved("\n".join(lines), name)).dataset
    np.testing.assert_array_equal(dataset.cells[:4, 0], [1.5, -2, np.nan, 1234.5])
    assert dataset.digest == load(saved(SAMPLES[name], name)).dataset.digest


CODE = st.sampled_from([*"()[]{}=,:*-'\"\\\0\n ", "**", "9**", "1e999", "x.y", "f'{x}'", "a=1,"])


def test_a_method_s_arguments():
    outcomes = Counter()

    @settings(fuzzed, max_examples=300)
    @given(edited("low=mine:Dense(2, beta=-0.5, kind='a=b', sizes=[1, (2,)])", CODE | pieces))
    def damage(text):
        with tallied(outcomes):
            listed, named = parse_method_spec(text).arguments()
            assert all(name.isidentifier() for name in named)
            assert not any(map(callable, [*listed, *named.values()]))

    damage()
    assert_mixed(outcomes)


@fuzzed
@given(st.dictionaries(st.sampled_from(["a", "beta"]), json_values.filter(lambda v: v == v)))
def test_plain_arguments_come_back_as_they_were_typed(named):
    typed = ", ".join(f"{name}={value!r}" for name, value in named.items())
    if "inf" in typed or "nan" in typed:
        return
    spelling = parse_method_spec(f"low=mine:Dense({typed})")
    assert (spelling.name, spelling.arguments()) == ("low", ([], named))
