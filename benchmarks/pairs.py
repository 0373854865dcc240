"""What `stability_of` and `nodes` cost on the full study, which `study.py --db FILE` makes."""

import argparse

import duckdb
from common import show, side_by_side

# Late trees of different runs, which are the largest and the least alike.
PAIRS = """
    create or replace temp table pairs as
    with late as (
        from trees where dataset = '{}' and method = 'random'
        qualify iteration > max(iteration) over () - 12
    )
    select x.tree_id as a, y.tree_id as b
    from late as x join late as y on x.run < y.run
    order by hash(a, b) limit {}
"""
OF_NODES = {
    "every root": "depth = 0",
    "every node of one dataset": "dataset = 'wdbc'",
    "every node": "true",
}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("db", help="a warehouse with the full study")
    with duckdb.connect(options.parse_args().db, read_only=True) as connection:

        def seconds(query: str, rounds: int = 3) -> float:
            return side_by_side([lambda: connection.execute(query).fetchall()], rounds)[0]

        rows = []
        for dataset in ("wdbc", "nursery", "letter"):
            times = []
            for count in (7_000, 70_000):
                connection.execute(PAIRS.format(dataset, count))
                times.append(
                    seconds(
                        "select sum(region + agreement) from stability_of('pairs', at_epsilon := 5)"
                    )
                )
            rows.append([dataset, *times, times[1] / times[0]])
        show(["dataset", "7,000 pairs, CPU s", "70,000", "ratio"], rows)
        listed = "select max(test), max(depth) from nodes join trees using (tree_id) where "
        show(
            ["nodes", "CPU s"],
            ([name, seconds(listed + where, 1)] for name, where in OF_NODES.items()),
        )


if __name__ == "__main__":
    main()
