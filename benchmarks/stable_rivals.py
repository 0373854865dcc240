"""Other people's trees as learners. They need `pip install pystreed` and Debian's r-cran-party."""

import json
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alstab import Learner, Sample

_QUANTILES = np.arange(1, 6) / 6

# Reads the names of CSV files, and prints each one's tree on a line. Starting R takes a second.
_CTREE = """
suppressMessages(library(party))
written <- function(node) {
  if (node$terminal) return(sprintf('{"class":%d}', which.max(node$prediction) - 1))
  split <- node$psplit
  point <- if (split$ordered) sprintf("%.17g", split$splitpoint) else
    sprintf("[%s]", paste(attr(split$splitpoint, "levels")[split$splitpoint == 1], collapse = ","))
  sprintf('{"column":"%s","point":%s,"children":[%s,%s]}',
          split$variableName, point, written(node$left), written(node$right))
}
requests <- file("stdin", "r")
while (length(path <- readLines(requests, 1))) {
  rows <- read.csv(path)
  for (name in grep("^[ny]", names(rows), value = TRUE)) rows[[name]] <- factor(rows[[name]])
  cat(written(ctree(y ~ ., rows)@tree), "\\n", sep = "")
  flush(stdout())
}
"""


def _is_nominal(column: "pd.Series[Any]") -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


class Optimal(Learner):
    """STreeD's optimal tree of depth 3, on 5 quantiles of each number as is its default.

    A test costs a thousandth of the rows, or one row if that is more.
    """

    name = "STreeD, depth 3"

    def grow(self, sample: Sample) -> Any:
        from pystreed import STreeDClassifier

        tests, answers = [], []
        for name, column in sample.X.items():
            if _is_nominal(column):
                values = column.cat.categories
                for value in values[:1] if len(values) == 2 else values:
                    tests.append({"attribute": name, "value": value})
                    answers.append(column == value)
            else:
                for threshold in np.unique(np.quantile(column, _QUANTILES, method="lower")):
                    tests.append({"attribute": name, "threshold": threshold})
                    answers.append(column <= threshold)
        classes, labels = np.unique(sample.y, return_inverse=True)
        solver = STreeDClassifier(
            "cost-complex-accuracy", max_depth=3, cost_complexity=max(0.001, 1 / len(labels))
        )
        solver.fit(np.column_stack(answers).astype(np.intc), labels)

        def nested(node: Any) -> dict[str, Any]:
            if node.is_leaf_node():
                return {"class": classes[node.label]}
            children = [nested(node.right_child), nested(node.left_child)]
            return tests[node.feature] | {"children": children}

        return nested(solver.get_tree())


@cache
def _r() -> "subprocess.Popen[str]":
    pipe = subprocess.PIPE
    return subprocess.Popen(
        ["Rscript", "-e", "eval(parse(text = commandArgs(TRUE)))", _CTREE],
        stdin=pipe,
        stdout=pipe,
        text=True,
    )


class ConditionalInference(Learner):
    """Hothorn, Hornik & Zeileis's ctree, with its defaults.

    It parts nominal values into two sets, which is stored as a branch for each value.
    """

    name = "ctree"

    def grow(self, sample: Sample) -> Any:
        classes, labels = np.unique(sample.y, return_inverse=True)
        coded = {
            f"{'n' if _is_nominal(column) else 'x'}{place}": (
                column.cat.codes if _is_nominal(column) else column
            )
            for place, (_, column) in enumerate(sample.X.items())
            if column.nunique() > 1
        }
        process = _r()
        assert process.stdin
        assert process.stdout
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "rows.csv"
            pd.DataFrame(coded | {"y": labels}).to_csv(path, index=False)
            print(path, file=process.stdin, flush=True)
            tree = json.loads(process.stdout.readline())

        def nested(node: dict[str, Any], settled: dict[str, int]) -> dict[str, Any]:
            if "class" in node:
                return {"class": classes[node["class"]]}
            key, point, (left, right) = node["column"], node["point"], node["children"]
            column = sample.X.iloc[:, int(key[1:])]
            if not _is_nominal(column):
                below = [nested(left, settled), nested(right, settled)]
                return {"attribute": column.name, "threshold": point, "children": below}
            if key in settled:
                return nested(left if settled[key] in point else right, settled)
            by_value = {
                value: nested(left if code in point else right, settled | {key: code})
                for code, value in enumerate(column.cat.categories)
            }
            return {"attribute": column.name, "children": by_value}

        return nested(tree, {})
