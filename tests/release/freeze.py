"""Records a release: `python tests/release/freeze.py COMMIT`, with that commit installed.

First give it a script in script.py. Then add the printed digests to FROZEN in test_release.py.
A record is never made again.
"""

import contextlib
import hashlib
import json
import lzma
import pickle
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from release import estimators, script, surface


def as_json(record):
    parts = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
    return ("{\n" + ",\n".join(parts) + "\n}\n").encode()


def freeze(folder):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        answers = script.answers(folder.name)
        named = {"commands": surface.commands(), "exports": surface.exports()}
        named |= surface.definitions("alstab.duckdb")
        fitted = estimators.fitted()
    assert all(answers.values()), "an empty answer tests nothing"
    # Asked first, so that the pickles hold whatever an estimator remembers once it has been used.
    said = {name: estimators.answers(estimator) for name, estimator in fitted.items()}
    folder.mkdir()
    for name, content in {
        "surface.json": as_json(named),
        "answers.json": as_json(answers),
        "estimators.json": as_json(said),
        "estimators.pickle.xz": lzma.compress(pickle.dumps(fitted)),
    }.items():
        (folder / name).write_bytes(content)
        print(name, hashlib.sha256(content).hexdigest()[:16])


if __name__ == "__main__":
    freeze(Path(__file__).resolve().with_name(sys.argv[1]))
