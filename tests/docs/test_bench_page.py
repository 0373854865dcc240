"""The page on benching a method can be followed, with its files saved as it says."""

import re
import sys

import pytest
from docs.test_docs import DOCS, blocks, follow

PAGE = DOCS / "bench.md"


@pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")
def test_it_leads_from_a_file_to_a_table_and_a_diagram(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    for _, text in blocks(PAGE):
        if named := re.match(r"# (\w+\.py)\n", text):
            (tmp_path / named[1]).write_text(text)
            monkeypatch.delitem(sys.modules, named[1].removesuffix(".py"), raising=False)
    assert follow(PAGE) > 10
    assert (tmp_path / "ranks.pdf").read_bytes().startswith(b"%PDF")
