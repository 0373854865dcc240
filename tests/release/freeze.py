"""Records a release: `python tests/release/freeze.py COMMIT`, with that commit installed.

Then add the printed digests to RELEASES in test_release.py. A record is never made again.
"""

import contextlib
import hashlib
import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from release import script, surface


def freeze(folder):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        answers = script.answers(Path(scratch))
        named = {"commands": surface.commands(), "exports": surface.exports()}
        named |= surface.definitions("alstab.duckdb")
    assert all(answers.values()), "an empty answer tests nothing"
    for name, record in (("surface", named), ("answers", answers)):
        parts = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
        content = ("{\n" + ",\n".join(parts) + "\n}\n").encode()
        (folder / f"{name}.json").write_bytes(content)
        print(name, hashlib.sha256(content).hexdigest()[:16])


if __name__ == "__main__":
    freeze(Path(__file__).resolve().with_name(sys.argv[1]))
