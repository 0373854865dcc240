import socket

import pytest

from alstab.data import sources


@pytest.fixture(autouse=True)
def point_openml_at(monkeypatch, tmp_path):
    """Keeps every test off the real OpenML: it is a closed port here, or a test's stand-in."""

    def point(port):
        monkeypatch.setattr(sources, "OPENML_API", f"http://127.0.0.1:{port}/api")

    monkeypatch.setattr(sources, "OPENML_CACHE", tmp_path / "cache")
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
