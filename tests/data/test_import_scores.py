import pandas as pd
import pytest

from alstab import AlstabError, Warehouse
from alstab.storage.store import Store
from alstab.storage.studies import Study, get_study, save_study
from support import SHARED, alstab, load_scores, needs_shared

WIDE = "dataset,tree,bayes\niris,0.9,0.8\nwine,0.75,0.5\n"
LONG = "iris,tree,0.9\niris,bayes,0.8\nwine,tree,0.75\nwine,bayes,0.5\n"
SCORES = {
    ("iris", "tree", None, None, 0.9),
    ("iris", "bayes", None, None, 0.8),
    ("wine", "tree", None, None, 0.75),
    ("wine", "bayes", None, None, 0.5),
}


@pytest.mark.parametrize(
    "content",
    [
        WIDE,
        WIDE.replace("dataset", ""),
        WIDE.replace("dataset", "corpus"),
        WIDE.replace(",", ";").replace(".", ","),
        WIDE.replace("\n", "\n,-,-\n", 1),
        "| dataset | tree | bayes |\n|---|---:|---:|\n|iris|0.9|0.8|\n|wine|0.75|0.5|\n",
        "dataset,tree,bayes,remarks\niris,0.9,0.8,checked\nwine,0.75,0.5,run 2\n",
        "Table 2\n\n" + WIDE + "average rank,1,2\n",
        "tree,Data set,bayes\n0.9,iris,0.8\n0.75,wine,0.5\n",
        "method,iris,wine\ntree,0.9,0.75\nbayes,0.8,0.5\n",
        "dataset,method,score\n" + LONG,
        "dataset,tree,bayes,Mean,Std\niris,0.9,0.8,0.85,0.07\nwine,0.75,0.5,0.62,0.18\n",
        "dataset,Best,tree,bayes,avg_rank\niris,0.9,0.9,0.8,1\nwine,0.75,0.75,0.5,2\n",
        "method,iris,wine,average\ntree,0.9,0.75,0.82\nbayes,0.8,0.5,0.65\n",
        "dataset,method,score\nmean,tree,0.8\nmean,bayes,0.7\n" + LONG,
        "dataset,seed,tree,bayes\niris,42,0.9,0.8\nwine,7,0.75,0.5\n",
        "dataset_name,classifier_name,accuracy\n" + LONG,
        "corpus,system,f1\n" + LONG,
        "dataset,method,score,seconds\n" + LONG.replace("\n", ",3\n"),
    ],
)
def test_wide_and_long_tables(saved, content):
    loaded = load_scores(saved(content))
    assert (loaded.methods, set(loaded.scores)) == (("tree", "bayes"), SCORES)


def test_frames_with_and_without_dataset_names(saved):
    frame = pd.read_csv(saved(WIDE), index_col=0)
    assert set(load_scores(frame).scores) == SCORES
    assert set(load_scores(frame.rename_axis(None)).scores) == SCORES
    assert load_scores(frame.reset_index(drop=True)).scores[2][:2] == ("row 1", "tree")


def test_a_method_may_be_called_model_or_score(saved):
    for name in ("model", "score"):
        assert load_scores(saved(WIDE.replace("tree", name))).methods == (name, "bayes")


@pytest.mark.parametrize(
    "content",
    [
        WIDE.replace("0.5", ""),
        WIDE.replace("0.5", "NaN"),
        WIDE.replace("0.5", "-"),
        "dataset,method,score\n" + LONG.replace("wine,bayes,0.5\n", ""),
    ],
)
def test_a_missing_score_is_null_and_named(saved, content):
    loaded = load_scores(saved(content))
    assert loaded.scores[-1] == ("wine", "bayes", None, None, None)
    assert "No score for 'bayes' on 'wine'" in loaded.notes[-1]


def test_folds_are_renumbered_from_one(saved):
    places = [(repetition, fold) for repetition in (10, 9) for fold in (0, 1)]
    long = "".join(f"d,{m},{r},{f},{r + f / 2}\n" for r, f in places for m in "AB")
    wide = "".join(f"d,{r},{f},{r + f / 2},{r + f / 2}\n" for r, f in places)
    due = [("d", m, r, f, 8 + r + (f - 1) / 2) for r in (1, 2) for f in (1, 2) for m in "AB"]
    assert load_scores(saved("dataset,method,repetition,fold,score\n" + long)).scores == due
    assert load_scores(saved("dataset,rep,fold,A,B\n" + wide)).scores == due


def test_one_run_of_folds_on_one_dataset(saved):
    loaded = load_scores(saved("method,fold,error\nA,0,.1\nB,0,.2\nA,1,.3\n", "mine.csv"))
    assert loaded.scores[2:] == [("mine", "A", 1, 2, 0.3), ("mine", "B", 1, 2, None)]
    assert "'B' on 'mine' fold 1" in loaded.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (WIDE + "iris,0.1,0.2\n", "two scores for 'tree' on 'iris', in rows 2 and 4"),
        ("dataset,method,score\n" + LONG * 2, "two scores"),
        (WIDE.replace("0.5", "failed"), "'bayes' has 'failed' in row 3"),
        (WIDE.replace("0.9,0.8", "failed,failed"), "'failed' in row 2"),
        (WIDE.replace("0.5", "0.5 ± 0.1"), "in row 3"),
        (WIDE.replace("0.5", "inf"), "'inf' in row 3"),
        (WIDE.replace("wine", ""), "'dataset' is empty in row 3"),
        (WIDE.replace("bayes", "tree"), "more than one column named 'tree'"),
        ("dataset,tree\niris,0.9\n", "one method"),
        ("dataset,A,B\niris,,\n", "Every score"),
        ("dataset,method,f1,auc\n" + LONG.replace("\n", ",1\n"), "--score-column"),
        ("db,fold,A,B\n1,1,.5,.6\n2,1,.7,.8\n", "differ in 'db'.*--dataset-column"),
        ("Resamples:,0,1,2\niris,.5,.6,.7\nwine,.7,.8,.9\n", "folds of one method"),
        ("dataset,fold_1,fold_2\niris,.5,.6\nwine,.7,.8\n", "folds of one method"),
        (",Model,F1,Recall\nlr,Logistic,.5,.6\ndt,Tree,.7,.8\n", "measures.*--score-column"),
        ("dataset,accuracy,roc_auc\niris,.5,.6\nwine,.7,.8\n", "different measures"),
        ("dataset,method,score\niris,A,.5\nwine,B,.6\n", "nothing can be ranked.*--method-col"),
        ("method,split,score\nA,train,1\nA,test,.5\nB,train,1\nB,test,.6\n", "no folds"),
        ("openml,A,B\n31,0.5,0.6\n37,0.7,0.8\n", "--dataset-column"),
    ],
)
def test_refusals(saved, content, message):
    with pytest.raises(AlstabError, match=message):
        load_scores(saved(content))


@needs_shared
def test_a_published_table():
    path = SHARED / "paper" / "table1-error-dkm.csv"
    frame = pd.read_csv(path, index_col=0)
    scores = {(score.dataset, score.method): score.score for score in load_scores(path).scores}
    assert scores == frame.stack().to_dict()


def test_importing_again_and_replacing(db, saved):
    def run(content, *flags):
        return alstab("import", "scores", saved(content), "--study", "mine", *flags, "--db", db)

    def rows():
        with Store(db).read() as connection:
            assert get_study(connection, "mine").methods == ("tree", "bayes")
            return set(
                connection.execute(
                    "select * exclude study_id from stored_imported_scores"
                ).fetchall()
            )

    assert "never guessed" in run(WIDE).err
    assert "never guessed" in run(WIDE, "--higher-is-better", "--lower-is-better").err
    assert run(WIDE, "--higher-is-better").err.startswith("Added the study mine")
    both = "dataset,method,f1,auc\n" + LONG.replace("\n", ",1\n")
    assert run(both, "--higher-is-better", "--score-column", "f1").err.startswith("Unchanged")
    assert "other direction" in run(WIDE, "--lower-is-better").err
    assert "other scores" in run(WIDE.replace("0.5", ""), "--higher-is-better").err
    assert rows() == {(*score, True) for score in SCORES}
    assert run(WIDE, "--lower-is-better", "--replace").err.startswith("Replaced")
    assert rows() == {(*score, False) for score in SCORES}


def test_computed_results_are_never_replaced(db, saved):
    with Store(db).write() as connection:
        save_study(connection, Study("active", "active", ("random",)))
    with pytest.raises(AlstabError, match="holds active results"):
        Warehouse(db).import_scores(saved(WIDE), "active", higher_is_better=True, replace=True)


def test_a_method_on_another_scale_stops(saved):
    assert load_scores(saved(WIDE)).notes == []
    for column, typical in [
        ((80.5, 50.5, 60.5), "60.5"),
        ((150, 178, 4), "150"),
        ((4, 13, 9), "9"),
    ]:
        rows = (f"d{n},0.{n + 5},{score}\n" for n, score in enumerate(column))
        path = saved("dataset,tree,odd\n" + "".join(rows))
        with pytest.raises(AlstabError, match=rf"typically {typical},.*--keep 'odd'"):
            load_scores(path)
        assert load_scores(path, keep="odd").methods == ("tree", "odd")
    assert load_scores(saved("dataset,good,bad\na,0.001,0.5\nb,0.002,0.6\n")).notes == []


def test_different_measures_stop(saved):
    rows = (f"{m},{k},0.{n}\n" for n, m in enumerate("AB", 5) for k in ("accuracy", "time"))
    with pytest.raises(AlstabError, match="--where metric=accuracy"):
        load_scores(saved("method,metric,score\n" + "".join(rows)), dataset_column="metric")


def test_a_frames_closing_mean_is_no_dataset(saved):
    frame = pd.read_csv(saved(WIDE), index_col=0)
    frame.loc["mean"] = frame.mean()
    frame["Mean"] = frame.mean(axis=1)
    loaded = load_scores(frame)
    assert set(loaded.scores) == SCORES
    assert [note[:15] for note in loaded.notes] == ["Left out 'mean'", "Left out 'Mean'"]


def test_a_method_called_mean_stays_if_it_is_no_mean(saved):
    loaded = load_scores(saved("dataset,knn,mice,mean\niris,.91,.82,.61\nwine,.75,.52,.43\n"))
    assert loaded.methods == ("knn", "mice", "mean")
    assert "--drop" in loaded.notes[0]


def test_several_columns_can_name_a_dataset(saved):
    rows = [
        f"{n},{noise},{n / 99 + noise},{n / 77 - noise}\n" for n in (10, 20) for noise in (0, 0.1)
    ]
    path = saved("n,noise,A,B\n" + "".join(rows))
    with pytest.raises(AlstabError, match=r"'n', 'noise' look like.*--dataset-column"):
        load_scores(path)
    loaded = load_scores(path, dataset_column=["n", "noise"])
    assert (loaded.methods, loaded.scores[2].dataset) == (("A", "B"), "n=10, noise=0.1")
    dropped = load_scores(path, drop=["n", "noise"])
    assert dropped.methods == ("A", "B")
    assert "Left out: 'n', 'noise'" in dropped.summary


@pytest.mark.parametrize(
    ("seed", "shape"),
    [
        (lambda method, fold: fold, "1 x 4"),
        (lambda method, fold: ord(method), "1 x 4"),
        (lambda method, fold: ord(method) * 9 + fold, "1 x 4"),
        (lambda method, fold: fold // 2, "2 x 2"),
    ],
)
def test_a_seed_is_a_repetition_only_if_it_groups_folds(saved, seed, shape):
    rows = [f"x{f},d,{m},{f},.{f}5,{seed(m, f)}\n" for m in "AB" for f in range(4)]
    loaded = load_scores(saved("job,task,tool,fold,result,seed\n" + "".join(rows)))
    assert (loaded.methods, loaded.summary[-1]) == (("A", "B"), f"Repetitions x folds: {shape}")


def test_repetitions_without_folds_are_averaged(saved):
    rows = "d,A,1,0.5\nd,A,2,1\nd,B,1,0.25\nd,B,2,0.5\n"
    for content in (
        "dataset,method,run,score\n" + rows,
        "data,model,run1,run2\nd,A,.5,1\nd,B,.25,.5",
    ):
        loaded = load_scores(saved(content))
        assert loaded.scores == [("d", "A", None, None, 0.75), ("d", "B", None, None, 0.375)]
        assert "mean of its 2 repetitions" in loaded.notes[0]


def test_folds_across_the_top_as_in_a_grid_search():
    from sklearn.datasets import load_iris
    from sklearn.model_selection import GridSearchCV
    from sklearn.neighbors import KNeighborsClassifier

    grid = {"n_neighbors": [1, 40], "weights": ["uniform", "distance"]}
    search = GridSearchCV(KNeighborsClassifier(), grid, cv=3, return_train_score=True)
    results = search.fit(*load_iris(return_X_y=True)).cv_results_
    loaded = load_scores(pd.DataFrame(results))
    assert loaded.methods == tuple(map(str, results["params"]))
    due = [score for fold in range(3) for score in results[f"split{fold}_test_score"]]
    assert [score.score for score in loaded.scores] == due


def test_every_role_has_a_flag_and_the_metric_is_stored(db, saved):
    rows = [f"{d},{m},{r},{f},.{d}{m},3\n" for d in "12" for m in "34" for r in "12" for f in "12"]
    path = saved("a,b,c,d,e,f\n" + "".join(rows))
    roles = zip(("dataset", "method", "repetition", "fold", "score"), "abcde", strict=True)
    flags = [word for role, name in roles for word in (f"--{role}-column", name)]
    command = ["import", "scores", path, "--study", "s", "--higher-is-better", "--db", db, *flags]
    said = " ".join(alstab(*command, "--drop", "f", "--metric", "F1").err.split())
    for part in ("repetition: column 'c'; fold: column 'd'", "Left out: 'f'", "2 x 2"):
        assert part in said
    assert alstab(*command).err.startswith("Unchanged")
    assert "not as the metric 'AUC'" in alstab(*command, "--metric", "AUC").err
    with Store(db).read() as connection:
        assert get_study(connection, "s").settings == {"higher_is_better": True, "metric": "F1"}
