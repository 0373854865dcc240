"""For each release, a user's script: small seeded studies, and the rows that it prints."""

import shlex
from pathlib import Path

import numpy as np

from models.machines import machines
from support import alstab
from warehouses import fill_with_every_kind, gappy_iris, partly_labelled

_OF_STUDIES = """
query ranks
query ranks --statistic runstab --epsilon 7 --control random
query ranks --statistic size --round 0 --posthoc wilcoxon-holm --criterion entropy
query ranks --study imported
query ranks --study ensembles --scheme 5x2
query scores
query scores --measure kappa --sampler qbag
query scores --study resample --statistic prevstab --epsilon 5
query scores --study trees --statistic runstab
query curve --statistic finalstab --dataset tic-tac-toe
query compare qbag random --statistic error
query compare dkm entropy --sampler qbag
query compare ours theirs --study imported
query intelligibility --criterion dkm
query efficiency
query verdicts --correction holm
query rejections --alpha 0.2
query claims
query rules --dataset iris --epsilon 5
query rules --study resample --epsilon 10 --min-share 0 --criterion entropy
query splits --study resample --epsilon 5
query splits --dataset tic-tac-toe --iteration 2 --sampler qbag
show gappy/bootstrap/entropy/2 --study resample --epsilon 5
diff tic-tac-toe/qbag/dkm/1 tic-tac-toe/qbag/dkm/2
status
check
remove --dataset iris --dry-run
sql "select study, kind, seed, settings, methods, criteria, runs from studies order by all"
sql "select study, statistic, measure, epsilon, count(*) from scores group by all order by all"
sql "select statistic, measure, epsilon, count(*) from curves group by all order by all"
run --study five --dataset two --runs 2 --seed 3 --batch-share 0.1 --committee 4 --jobs 1
query scores --study five --statistic runstab
sql "select sampler, criterion, sum(example * iteration) from selections group by all order by all"
run ensembles --study eight --dataset gappy --trees 4 --jobs 1
query scores --study eight
run resample --study all --dataset two --runs 3 --perturbation subsample --perturbation one-row
query scores --study all --statistic size
suggest pool.csv --target species --batch 5
stability two.csv --target species --runs 4 --seed 1 --jobs 1
stability two.csv --target species --by site --jobs 1
"""

_OF_MODELS_AND_CLASSIFIERS = """
fit first.csv --target state --name line
predict line blanks.csv
evaluate line cured.csv
update line cured.csv
update line later.csv --window 2
show --model line
show --model line@1 --as rules
show --model line --as sql
diff --model line@1 --model line@2 --epsilon 5
fit blanks.csv --target state --name c45 --learner entropy --min-cases 3 --seed 2
predict c45 blanks.csv
show --model c45 --as sql
fit blanks.csv --target state --name cart --learner cart --max-leaves 8
predict cart blanks.csv
show --model cart
fit first.csv --target state --name even --learner dkm --balance
evaluate even later.csv --alpha 0.2
fit pool.csv --target species --name pooled --prefer d
fit iris --positive virginica --name one
evaluate one iris
sql "select * exclude (created_at) from models order by model, version"
sql "from model_rules order by model, version, rule"
sql "select * exclude (evaluated_at) from model_evaluations order by model, version"
remove --model even --dry-run
add blanks.csv iris wine
run cv --classifier entropy --classifier stable --classifier bagging --trees 5 --jobs 1
run cv --classifier logistic --dataset iris --dataset wine --dataset blanks --jobs 1
query scores --study cv
query scores --study cv --statistic auc --method stable --method bagging --scheme 5x2
query scores --study cv --statistic f1
query ranks --study cv --statistic balanced-error
query verdicts --study cv --baseline entropy --rope 0.01
query compare stable entropy --study cv --statistic recall --rope 0.01
run --dataset wine --sampler margin --sampler qbag --learner anchored --learner cart --runs 2
query scores --statistic prevstab --measure balanced-region --epsilon 5 --across learners
run resample --dataset blanks --learner stable --perturbation growing --runs 2 --splits 2 --jobs 1
query curve --study resample --statistic recall
stability first.csv --target state --runs 4 --balance --jobs 1
suggest pool.csv --target species --batch 5 --learner stable --sampler margin
check
"""


def _fill_with_studies():
    path = fill_with_every_kind(Path("alstab.duckdb"))
    two = gappy_iris().assign(species=lambda t: np.where(t.species == "virginica", "yes", "no"))
    two.to_csv("two.csv", index=False)
    assert alstab("add", "two.csv", "--target", "species", "--db", path).status == 0


def _write_machines():
    machines().to_csv("first.csv", index=False)
    machines(1200, 1, cured=True).to_csv("cured.csv", index=False)
    machines(600, 2, cured=True).to_csv("later.csv", index=False)
    machines(250, 3, unknown=0.1).to_csv("blanks.csv", index=False)


SCRIPTS = {
    "362f450": (_fill_with_studies, _OF_STUDIES),
    "3ecf09d": (_write_machines, _OF_MODELS_AND_CLASSIFIERS),
}


def answers(release):
    """By command line, the rows printed. Run it in an empty folder."""
    prepare, lines = SCRIPTS[release]
    prepare()
    partly_labelled(5).to_csv("pool.csv", index=False)
    found = {}
    for line in lines.strip().splitlines():
        words = shlex.split(line)
        is_silent = words[0] in ("add", "run")
        result = alstab(*words, *([] if is_silent else ["--format", "json"]))
        assert result.status == 0, result.err
        if words[-2:] == ["--as", "sql"]:
            found[line] = [{"line": text} for text in result.out.splitlines()]
        elif not is_silent:
            found[line] = list(map(_without_ids, result.rows()))
    return found


def _without_ids(row):
    """Ids follow the order in which results happened to be stored."""
    ids = ("region_id", "region_a", "region_b", "tree_a", "tree_b")
    return {name: None if name in ids else value for name, value in row.items()}
