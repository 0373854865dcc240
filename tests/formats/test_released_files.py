"""What each release stored is kept just as it was, and its pickles still load."""

import hashlib
import json
import lzma
import pickle
from pathlib import Path

import pytest

from alstab.storage import catalog
from formats import estimators

HERE = Path(__file__).parent
# A file that is made again would agree with any change, so each is pinned here.
DIGESTS = {
    "0001/answers.json": "ebd36291390f6115",
    "0001/estimators.json": "92c1836aa5b3ac6f",
    "0001/estimators.pickle.xz": "0c23ceba4b7dd918",
    "0001/warehouse.xz": "c276eeb56a005309",
    "0002/answers.json": "72db849a8a2657af",
    "0002/estimators.json": "23408ff08df9b697",
    "0002/estimators.pickle.xz": "1974ee24370e8230",
    "0002/model.json": "c40f87534796a4ad",
    "0002/predicted.json": "37f818bbd7cda431",
    "0002/warehouse.xz": "1518fa0811610017",
    "0003/answers.json": "8b492c6795c09b86",
    "0003/estimators.json": "ee5fd2b281103e65",
    "0003/estimators.pickle.xz": "2e19bab2cadac136",
    "0003/model-2.json": "0de82742009416af",
    "0003/model.json": "f90003481faa43e5",
    "0003/predicted-2.json": "03e9efd3267212dc",
    "0003/predicted.json": "37f818bbd7cda431",
    "0003/warehouse.xz": "4b1997aa9db55e2d",
    "0004/answers.json": "baa9fc4d427c0691",
    "0004/estimators.json": "4699740478157643",
    "0004/estimators.pickle.xz": "fd59989e049987df",
    "0004/model-2.json": "c174f52f780e571c",
    "0004/model-3.json": "a0591a121fcb68ce",
    "0004/model.json": "1769f6dbce92b891",
    "0004/predicted-2.json": "fece144b0aae6470",
    "0004/predicted-3.json": "ad663e6b95d136d0",
    "0004/predicted.json": "37f818bbd7cda431",
    "0004/warehouse.xz": "3e4f3e804587ac5d",
}
RELEASED = sorted({name.partition("/")[0] for name in DIGESTS})


def test_no_file_has_been_made_again():
    found = {
        f"{revision}/{path.name}": hashlib.sha256(path.read_bytes()).hexdigest()[:16]
        for revision in RELEASED
        for path in (HERE / revision).iterdir()
    }
    assert found == DIGESTS


def test_every_format_but_the_newest_is_kept():
    assert set(catalog.REVISIONS[:-1]) <= set(RELEASED)


@pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")
@pytest.mark.parametrize("revision", RELEASED)
def test_a_pickled_estimator_gives_its_recorded_outputs(revision):
    loaded = pickle.loads(lzma.decompress((HERE / revision / "estimators.pickle.xz").read_bytes()))
    recorded = json.loads((HERE / revision / "estimators.json").read_text("utf-8"))
    assert recorded.keys() == loaded.keys()
    for name, then in recorded.items():
        then.pop("to_sql", None)  # its wording may change, and tests/databases runs it
        for estimator in (loaded[name], pickle.loads(pickle.dumps(loaded[name]))):
            now = estimators.answers(estimator)
            for method, values in then.items():
                is_float = isinstance(values[0], float)
                expected = pytest.approx(values, rel=1e-9) if is_float else values
                assert now[method] == expected, (name, method)
