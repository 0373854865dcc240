import pytest


@pytest.fixture(autouse=True)
def _one_core(monkeypatch):
    """The manual's studies are small, so starting workers would cost more than running them."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
