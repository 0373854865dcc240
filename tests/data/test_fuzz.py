"""Our own readers give a sound result or an AlstabError, whatever they are fed."""

import json
import tracemalloc
from contextlib import contextmanager, suppress
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from data.fuzzing import ARFF, NAMES, PIECES, PLAIN, check_dataset
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from alstab import AlstabError, load_model
from alstab.plugins.spelling import spelling_of
from support import load
from warehouses import gappy_iris

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")

MODELS = sorted((Path(__file__).parents[1] / "formats").glob("*/model*.json"))
MOST_BYTES = 200 << 20

# The deadline is for a reader that runs away. It is a thousand times what one needs.
fuzzed = settings(
    derandomize=True,
    database=None,
    deadline=60_000,
    max_examples=150,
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
def refused_or_modest():
    tracemalloc.start()
    try:
        with suppress(AlstabError):
            yield
        assert tracemalloc.get_traced_memory()[1] < MOST_BYTES
    finally:
        tracemalloc.stop()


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
@settings(fuzzed, max_examples=300)
@given(data=st.data())
def test_a_model_s_json(file, tmp_path, data):
    document, table = json.loads(file.read_text("utf-8")), gappy_iris()[::10]
    for _ in range(data.draw(st.integers(1, 2))):
        *above, key = data.draw(st.sampled_from(list(places(document))))
        holder = reduce(getitem, above, document)
        holder[key] = data.draw(json_values)
        if data.draw(st.integers(0, 5)) == 5:
            del holder[key]
    (path := tmp_path / "model.json").write_text(json.dumps(document), "utf-8")
    with refused_or_modest():
        model = load_model(path)
        chances = np.asarray(model.predict_proba(table))
        assert ((chances >= 0) & (chances <= 1)).all()
        assert chances.sum(axis=1) == pytest.approx(1)
        assert set(model.predict(table)) <= set(document["classes"])
        assert len(model.rules(table)) == len(table)
        assert json.loads(model.to_json())["classes"] == list(document["classes"])


@fuzzed
@given(text=edited(ARFF))
def test_arff(tmp_path, text):
    (tmp_path / "t.arff").write_text(text, "utf-8")
    with refused_or_modest():
        check_dataset(load(tmp_path / "t.arff"))


@fuzzed
@given(text=edited(NAMES))
def test_names(tmp_path, text):
    (tmp_path / "t.names").write_text(text, "utf-8")
    (tmp_path / "t.data").write_text(PLAIN, "utf-8")
    with refused_or_modest():
        check_dataset(load(tmp_path / "t.names"))


CODE = st.sampled_from([*"()[]{}=,:*-'\"\\\0\n ", "**", "9**", "1e999", "x.y", "f'{x}'", "a=1,"])


@settings(fuzzed, max_examples=500)
@given(text=edited("low=mine:Dense(2, beta=-0.5, kind='a=b', sizes=[1, (2,)])", CODE | pieces))
def test_a_method_s_arguments(text):
    with refused_or_modest():
        listed, named = spelling_of(text).arguments()
        assert all(name.isidentifier() for name in named)
        assert not any(map(callable, [*listed, *named.values()]))


@fuzzed
@given(st.dictionaries(st.sampled_from(["a", "beta"]), json_values.filter(lambda v: v == v)))
def test_plain_arguments_come_back_as_they_were_typed(named):
    typed = ", ".join(f"{name}={value!r}" for name, value in named.items())
    if "inf" in typed or "nan" in typed:
        return
    spelling = spelling_of(f"low=mine:Dense({typed})")
    assert (spelling.name, spelling.arguments()) == ("low", ([], named))
