"""Using a kept model loads no compiler. `make lint` runs this too."""

import lzma
import subprocess
import sys

import pytest

from support import ROOT
from warehouses import gappy_iris


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("light")
    frozen = (ROOT / "tests" / "formats" / "0002" / "warehouse.xz").read_bytes()
    (folder / "alstab.duckdb").write_bytes(lzma.decompress(frozen))
    gappy_iris().assign(a=5.55).to_csv(folder / "new.csv", index=False)
    return folder


@pytest.mark.parametrize(
    "line",
    [
        "predict flowers new.csv -o scored.csv",
        "evaluate flowers new.csv",
        "show --model flowers",
        "show --model flowers --as sql",
    ],
)
def test_it_imports_neither_numba_nor_scikit_learn(folder, line):
    command = [sys.executable, "-X", "importtime", "-m", "alstab", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=folder)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "duckdb" in loaded
    assert not loaded & {"numba", "sklearn"}
