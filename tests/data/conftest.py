import socket

import pytest
from sklearn.datasets import _openml


@pytest.fixture(autouse=True)
def point_openml_at(monkeypatch, tmp_path):
    """Keeps every test off the real OpenML: it is a closed port here, or a test's stand-in."""

    def point(port):
        if hasattr(_openml, "_OPENML_PREFIX"):  # scikit-learn 1.6 puts it before every path
            monkeypatch.setattr(_openml, "_OPENML_PREFIX", f"http://127.0.0.1:{port}/")
            return
        for name, address in vars(_openml).copy().items():
            if name.isupper() and isinstance(address, str) and "/api/" in address:
                path = address[address.index("/api/") :]
                monkeypatch.setattr(_openml, name, f"http://127.0.0.1:{port}{path}")
        assert _openml._DATA_INFO.startswith("http://127.0.0.1:")

    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        point(closed.getsockname()[1])
        yield point


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a file, and returns its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
