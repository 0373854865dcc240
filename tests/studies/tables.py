"""Small tables for studies, and a study's results in a form that can be compared."""

import numpy as np
import pandas as pd


def table(rows=120, class_sizes=None, seed=0):
    """Two informative numbers and a nominal column. The classes are c0, c1 and so on."""
    rng = np.random.default_rng(seed)
    sizes = class_sizes or (rows - rows // 3, rows // 3)
    codes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    x, z = np.round(codes * 1.5 + rng.normal(size=(2, len(codes))), 1)
    colour = rng.choice(["red", "green"], len(codes))
    return pd.DataFrame({"x": x, "z": z, "colour": colour, "class": [f"c{n}" for n in codes]})


def rows_of(warehouse, query):
    frame = warehouse.sql(f"from ({query}) order by all").astype(object)
    return list(frame.where(frame.notna(), None).itertuples(index=False, name=None))


def results(warehouse, dataset):
    """What the active study found on a dataset, less the ids, which follow the order of work."""
    mine = f"where dataset = '{dataset}'"
    trees = f"trees join regions using (tree_id) {mine}"
    return [
        rows_of(warehouse, query)
        for query in (
            f"from splits {mine}",
            f"from selections {mine}",
            f"select sampler, criterion, run, iteration, leaf, rule, class, support from {trees}",
            f"from curves {mine}",
            f"from scores {mine}",
        )
    ]
