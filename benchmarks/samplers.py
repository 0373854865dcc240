"""margin and cluster-margin against QBag and random sampling, on the paper's 16 datasets.

It carries on from whatever --db holds, so it can be stopped and given more runs.
"""

from itertools import product
from pathlib import Path

from common import parser, show

from alstab import Warehouse

STUDY = "samplers"
SAMPLERS = ["random", "qbag", "margin", "cluster-margin"]
LEARNERS = ["dkm", "stable"]
STATISTICS = {"error": {}, "size": {}, "runstab": {"epsilon": 5}, "prevstab": {"epsilon": 5}}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--db", type=Path, required=True, help="where to keep the results")
    options.add_argument("--runs", type=int, default=25)
    options.add_argument("--learner", action="append", choices=LEARNERS, help="if not both")
    options.add_argument("--max-batch", type=int, default=400, help="the paper's 50 is slower")
    options.add_argument("--jobs", type=int)
    asked = options.parse_args()
    warehouse = Warehouse(asked.db)
    if not asked.db.exists():
        warehouse.add_suite("dwyer-holte", asked.folder)
    learners = asked.learner or LEARNERS
    sizes = {"runs": asked.runs, "max_batch": asked.max_batch, "jobs": asked.jobs}
    warehouse.run(study=STUDY, samplers=SAMPLERS, learners=learners, progress=True, **sizes)

    rows, losses = [], []
    for learner, (statistic, more) in product(learners, STATISTICS.items()):
        chosen = {"study": STUDY, "criterion": learner, "statistic": statistic, **more}
        scores = warehouse.scores(**chosen).pivot(index="dataset", columns="method", values="score")
        for sampler in SAMPLERS:
            row = [learner, statistic, sampler, scores[sampler].mean(), None, None, None]
            if sampler != "qbag":
                [test] = warehouse.compare(sampler, "qbag", **chosen).to_dict("records")
                row[4:] = test["wins"], test["losses"], test["p_value"]
            rows.append(row)
            if statistic == "error" and "margin" in sampler:
                worst = (scores[sampler] - scores["qbag"]).nlargest(3)
                losses += [[learner, sampler, *pair] for pair in worst[worst > 0].items()]
    show(["learner", "statistic", "sampler", "mean", "wins", "losses", "p against qbag"], rows)
    show(["learner", "sampler", "dataset", "error above qbag's"], losses)


if __name__ == "__main__":
    main()
