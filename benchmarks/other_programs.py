"""Imported trees against the programs that grew them: Debian's r-cran-rpart and weka.

Each table's nominal values are given spaces, commas and brackets. Its training rows are exported,
each program grows trees on them and predicts all rows, and alstab reads the printed trees back.
"""

import csv
import re
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import paper_dataset, parser, show

from alstab import AlstabWarning, Warehouse
from alstab.arrays import Array
from alstab.data.frames import dataset_frame
from alstab.importing.printed import read_printed
from alstab.storage.datasets import load_dataset
from alstab.trees.names import Names

TABLES = (
    "autos",
    "breast-y",
    "car",
    "heart-c",
    "horse-colic",
    "nursery",
    "page",
    "promoters",
    "sick",
    "vote",
)
RUNS = 3
DISGUISES = ("{}, or so", "[{}]", "{} (3.0/1.0)", "a: {} 2 1", "<= {}", "{},{}", "it's {}")
R_SCRIPT = """
library(rpart)
everyone <- read.csv("all.csv", na.strings = "", stringsAsFactors = TRUE)
for (file in Sys.glob("run-*.csv")) {
    training <- read.csv(file, na.strings = "")
    for (name in names(Filter(is.factor, everyone))) {
        training[[name]] <- factor(sub("^'", "", training[[name]]), levels(everyone[[name]]))
    }
    training$target <- droplevels(training$target)
    for (kind in c("rpart", "rpart-17", "rpart-plain")) {
        fit <- rpart(target ~ ., training, cp = 0.002, minsplit = 6, xval = 0,
                     maxsurrogate = if (kind == "rpart-plain") 0 else 5)
        stem <- paste0(kind, "/", sub(".csv", "", file))
        digits <- if (kind == "rpart") 7 else 17
        capture.output(print(fit, digits = digits), file = paste0(stem, ".txt"))
        writeLines(as.character(predict(fit, everyone, type = "class")), paste0(stem, ".out"))
    }
}
"""
WEKA = [
    "java",
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-Dfile.encoding=UTF-8",
    "-cp",
    "/usr/share/java/weka.jar",
]
PROGRAMS = {
    "rpart": "rpart, as printed by default",
    "rpart-17": "rpart, digits = 17",
    "rpart-plain": "rpart, digits = 17, maxsurrogate = 0",
    "j48": "J48",
    "j48-binary": "J48 -B",
}


def disguised(name: str, folder: Path) -> pd.DataFrame:
    frame = dataset_frame(paper_dataset(name, folder, "ensembles"))
    for column in frame.select_dtypes("category"):
        values = frame[column].cat.remove_unused_categories()
        forms = zip(
            np.resize(DISGUISES, len(values.cat.categories)), values.cat.categories, strict=True
        )
        frame[column] = values.cat.rename_categories([form.format(one, one) for form, one in forms])
    return frame.set_axis([*(f"the {name} (x)" for name in frame.columns[:-1]), "target"], axis=1)


def grow_elsewhere(warehouse: Warehouse, name: str, folder: Path) -> None:
    for format in ("csv", "arff"):
        warehouse.export(folder, training=True, datasets=name, format=format, replace=True)
    table = warehouse.dataset(name)
    table.to_csv(folder / "all.csv", index=False)
    header = (folder / "run-1.arff").read_text().partition("@data")[0]
    rows = table.to_csv(header=False, index=False, na_rep="?", quoting=csv.QUOTE_NONNUMERIC)
    (folder / "all.arff").write_text(f"{header}@data\n" + rows.replace('"?"', "?"))
    for program in PROGRAMS:
        (folder / program).mkdir()
    (folder / "grow.R").write_text(R_SCRIPT)
    subprocess.run(["Rscript", "grow.R"], cwd=folder, check=True)
    for file in folder.glob("run-*.arff"):
        for program, flags in (("j48", []), ("j48-binary", ["-B"])):
            call = [*WEKA, "weka.classifiers.trees.J48", "-t", file, "-T", "all.arff", *flags]
            tree, listed = (
                subprocess.run([*call, *more], cwd=folder, capture_output=True, text=True).stdout
                for more in (["-v"], ["-p", "0"])
            )
            (folder / program / f"{file.stem}.txt").write_text(tree)
            # A line has the row's number, and then its actual and predicted class as 1:name.
            codes = [
                int(line[18:28].split(":")[0]) - 1
                for line in listed.splitlines()
                if re.match(r" *\d+ ", line)
            ]
            classes = table.target.cat.categories[codes]
            (folder / program / f"{file.stem}.out").write_text("\n".join(classes))


def compare(warehouse: Warehouse, name: str, program: str, folder: Path) -> Array:
    """Count the rows that the text settles and the others, and those of each that differ."""
    with warehouse.store.read() as connection:
        dataset = load_dataset(connection, name)
    names, files = Names(dataset.attributes, dataset.classes), sorted(folder.glob("*.txt"))
    trees, counts = warehouse.import_trees(files, dataset=name, method=program), np.zeros(4, int)
    for file, tree_id in zip(files, trees.tree_id, strict=True):
        ours = warehouse.sql(f"from predictions where tree_id = {tree_id} order by example")
        differs = ours.predicted != file.with_suffix(".out").read_text().splitlines()
        is_open = read_printed(file.read_text(), file.name, names, dataset.cells).needs_unprinted
        counts += [(~is_open).sum(), differs[~is_open].sum(), is_open.sum(), differs[is_open].sum()]
    return counts


def main() -> None:
    options = parser(__doc__).parse_args()
    warnings.simplefilter("ignore", AlstabWarning)
    counts = []
    with tempfile.TemporaryDirectory() as scratch:
        warehouse = Warehouse(Path(scratch, "programs.duckdb"))
        for name in TABLES:
            warehouse.add(
                disguised(name, options.folder), name=name, target="target", independent=True
            )
            warehouse.run("resample", datasets=name, learners="entropy", runs=RUNS, jobs=1)
            grow_elsewhere(warehouse, name, folder := Path(scratch, name))
            counts += [[one, *compare(warehouse, name, one, folder / one)] for one in PROGRAMS]
        assert warehouse.check()["passed"].all()
    totals = pd.DataFrame(counts).groupby(0, sort=False).sum()
    header = ["program", "usual rows", "that differ", "open rows", "that differ"]
    show(header, ([PROGRAMS[name], *map(int, row)] for name, row in totals.iterrows()))


if __name__ == "__main__":
    main()
