"""Puts recorded questions to a warehouse, with nothing but DuckDB. Run as a script:

    python answers.py WAREHOUSE ANSWERS.json

It names the questions that now have other answers, and then its exit status is 1.
"""

import hashlib
import json
import sys
from pathlib import Path

import duckdb

_DECIMALS = 8


def _rounded(value):
    return round(value, _DECIMALS) + 0.0 if isinstance(value, float) else value


def answer(connection, query):
    rows = connection.execute(query).fetchall()
    lines = sorted(json.dumps(list(map(_rounded, row)), default=str) for row in rows)
    return {"rows": len(rows), "digest": hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]}


def main(warehouse, answers):
    recorded = json.loads(Path(answers).read_text("utf-8"))
    wrong = 0
    with duckdb.connect(warehouse, read_only=True) as connection:
        for query, expected in recorded.items():
            try:
                found = answer(connection, query)
            except duckdb.Error as error:
                found = error
            if found != expected:
                print(f"{query}\n  gave {found}, not {expected}")
                wrong += 1
    print(f"DuckDB {duckdb.__version__}: {len(recorded) - wrong} of {len(recorded)} answers agree")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
