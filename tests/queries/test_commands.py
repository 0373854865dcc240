import csv
import io
import subprocess
import sys

import pandas as pd
import pytest

from alstab import AlstabError, AlstabWarning, Warehouse
from alstab.storage.store import Store
from made_up import SAMPLERS, add_table
from support import alstab

QUERIES = [
    *("ranks", "scores", "curve", "compare qbag random"),
    *("intelligibility", "efficiency", "verdicts", "rejections"),
]


def query(db, words):
    return alstab("query", *words.split(), "--db", db, "--format", "json")


def change(db, sql):
    with Store(db).write() as connection:
        connection.execute(sql)


def test_the_command_python_and_the_shown_sql_agree(filled):
    printed = query(filled, "ranks --statistic error").rows()
    frame = Warehouse(filled).ranks("error")
    flat = frame.assign(better_than=frame.better_than.str.join(", "))
    pd.testing.assert_frame_equal(pd.DataFrame(printed), flat, check_dtype=False)
    shown = alstab("query", "ranks", "--statistic", "error", "--show-sql", "--db", filled).out
    assert shown == frame.attrs["sql"] + ";\n"


def test_ranks_without_a_statistic_cover_table_2(filled):
    rows = query(filled, "ranks").rows()
    assert len(rows) == 28 * 5
    for row in rows:
        place = SAMPLERS.index(row["method"]) + 1
        assert row["average_rank"] == (place if row["measure"] is None else 6 - place)
    lines = alstab("query", "ranks", "--criterion", "dkm", "--db", filled).out.splitlines()
    assert " ".join(lines[3].split()) == "error 1.000 CDE 2.000 DE 3.000 E 4.000 5.000 16 <0.0001"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--statistic runstab", {("runstab", "region", 0)}),
        ("--statistic runstab --epsilon 5", {("runstab", "region", 5)}),
        ("--statistic prevstab --measure kappa", {("prevstab", "kappa", None)}),
        ("--statistic size --epsilon 5", {("size", None, None)}),
        ("--epsilon 10", {(name, "region", 10) for name in ("prevstab", "finalstab", "runstab")}),
    ],
)
def test_options_choose_the_statistics(filled, options, expected):
    rows = query(filled, f"scores --dataset car {options}").rows()
    assert {(row["statistic"], row["measure"], row["epsilon"]) for row in rows} == expected


def test_datasets_and_methods_narrow_the_ranking(filled):
    options = "--dataset car --dataset wdbc --method uncert --method qbag --method bootlv"
    rows = query(filled, f"ranks --statistic error --criterion dkm {options}").rows()
    found = [(row["method"], row["average_rank"], row["datasets"]) for row in rows]
    assert found == [("qbag", 1, 2), ("bootlv", 2, 2), ("uncert", 3, 2)]


def test_criteria_are_compared_under_each_sampler(filled):
    rows = query(filled, "compare dkm entropy").rows()
    assert len(rows) == 5 * 14
    assert all(row["wins" if row["measure"] else "losses"] == 16 for row in rows)
    [row] = query(filled, "compare entropy dkm --sampler qbag --statistic error").rows()
    assert (row["method"], row["wins"], row["p_value"]) == ("qbag", 16, 2**-15)


def test_csv_is_long_and_unrounded(filled):
    text = alstab("query", "scores", "--db", filled, "--format", "csv").out
    found = [float(row["score"]) for row in csv.DictReader(io.StringIO(text))]
    stored = Warehouse(filled).sql("from cached_scores where statistic = 'error'")["score"]
    assert sorted(found) == sorted(stored)


def test_what_a_ranking_leaves_out_is_named(changeable):
    of = "series_id in (select series_id from series where criterion = 'dkm' and dataset = '{}' {})"
    qbag = "and method = 'qbag'"
    change(
        changeable,
        f"update stored_series set scored_runs = 24 where {of.format('car', qbag)};"
        f"update stored_series set scored_runs = 5 where {of.format('wdbc', '')};"
        f"update cached_scores set score = null where {of.format('vowel', qbag)};"
        f"delete from stored_series where {of.format('yeast', '')}",
    )
    result = query(changeable, "ranks --statistic error")
    sizes = {(row["criterion"], row["datasets"]) for row in result.rows()}
    assert sizes == {("entropy", 16), ("dkm", 13)}
    notes = result.err.splitlines()
    assert len(notes) == 4
    for note, words in zip(notes, ["car", "wdbc (5)", "yeast", "vowel. So N = 13"], strict=True):
        assert words in note
    with pytest.warns(AlstabWarning) as warnings:
        Warehouse(changeable).ranks("error")
    assert [one.category for one in warnings].count(AlstabWarning) == 4


def test_a_study_with_nothing_finished_gives_no_rows_and_says_why(changeable):
    emptied = ("cached_scores", "cached_curves", "cached_fold_scores", "stored_trial_folds")
    change(changeable, "".join(f"delete from {table};" for table in emptied))
    change(changeable, "update stored_series set scored_runs = 0")
    for words in QUERIES:
        result = query(changeable, words)
        assert result.rows() == [], words
        assert "finish" in result.err, words


def test_efficiency_is_the_first_arrival(filled):
    rows = query(filled, "efficiency --criterion dkm").rows()
    found = [(row["method"], row["labelled"], row["ratio"]) for row in rows[:3]]
    assert found == [("random", 40, 1), ("qbag", 20, 0.5), ("qboost", None, None)]


def test_intelligibility_counts_crossings(filled):
    sizes = Warehouse(filled).scores("size", criterion="dkm")
    sizes = sizes.pivot(index="dataset", columns="method", values="score")
    rows = query(filled, "intelligibility --criterion dkm").rows()
    assert len(rows) == 4 * 25
    for row in rows:
        own, base, threshold = sizes[row["method"]], sizes["random"], row["threshold"]
        assert row["crossings"] == ((base <= threshold) & (own > threshold)).sum()
        assert row["size_ratio"] == pytest.approx((own / base).mean())


def test_ensembles_are_ranked_on_ten_folds_unless_asked(filled):
    for option, expected in [("", [0.2, 0.24, 0.28]), ("--scheme 5x2", [0.2, 0.16, 0.12])]:
        rows = query(filled, f"scores --study ensembles --dataset car {option}").rows()
        assert [row["score"] for row in rows] == pytest.approx(expected)
    assert [r["average_rank"] for r in query(filled, "ranks --study ensembles").rows()] == [1, 2, 3]


def test_verdicts_take_each_dataset_from_the_study_with_most_trees(filled):
    sources = {row["dataset"]: row["study"] for row in query(filled, "verdicts").rows()}
    assert sources == dict.fromkeys(["car", "sonar", "vote"], "ensembles") | {
        "letter": "ensembles-100"
    }
    rows = query(filled, "verdicts --study ensembles-100 --test 5x2cv-f").rows()
    assert [(row["test"], row["verdict"]) for row in rows] == [("5x2cv-f", "win")] * 4
    lines = [
        " ".join(line.split())
        for line in alstab("query", "verdicts", "--db", filled).out.splitlines()
    ]
    assert "car +/- +/-" in lines
    assert "significant" + " 8 of 8" * 4 in lines


def test_the_study_is_active_or_the_only_one_that_can_answer(db):
    assert "alstab run" in query(db, "ranks").err
    with Store(db).write() as connection:
        add_table(connection, "one", [[1, 2]])
    assert query(db, "ranks").rows()[0]["study"] == "one"
    assert "no cross-validation folds" in query(db, "verdicts").err
    with Store(db).write() as connection:
        add_table(connection, "two", [[1, 2]])
    assert "Choose from: one, two" in query(db, "ranks").err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        *((f"ranks --alpha {bad}", "--alpha") for bad in ("0", "1", "nan", "inf", "-1")),
        *((f"ranks --epsilon {bad}", "--epsilon") for bad in ("-1", "nan", "inf")),
        ("scores --round -1", "--round"),
        ("ranks --dataset cars", "Did you mean 'car'"),
        ("ranks --control qbg", "Did you mean 'qbag'"),
        ("ranks --criterion gini", "entropy, dkm"),
        ("ranks --study activ", "Did you mean 'active'"),
        ("ranks --study null", "kind null"),
        ("ranks --study ensembles --statistic size", "only the statistics error"),
        ("ranks --study active --scheme 5x2", "--scheme"),
        ("curve --study ensembles", "kind ensembles"),
        ("compare qbag qbag", "different"),
        ("compare qbag dkm", "one of each"),
        ("compare qbag random --sampler qbag", "--sampler"),
        ("verdicts --baseline baging", "Did you mean 'bagging'"),
        ("verdicts --test 5x2", "5x2cv-t"),
        ("efficiency --baseline x", "no sampler"),
    ],
)
def test_bad_options_are_explained(filled, words, message):
    result = query(filled, words)
    assert (result.status, result.out) == (1, "")
    assert message in result.err


@pytest.mark.parametrize(
    "options",
    [{"alpha": "0.05"}, {"decimals": 1.5}]
    + [{name: "x"} for name in ("posthoc", "statistic", "measure", "across", "no_such_option")],
)
def test_python_checks_its_arguments_too(filled, options):
    with pytest.raises(AlstabError):
        Warehouse(filled).ranks(**options)


def test_a_query_loads_no_heavy_library(filled):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "alstab",
        "query",
        "scores",
        "--db",
        filled,
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "duckdb" in loaded
    assert not loaded & {"numpy", "pandas", "pyarrow", "sqlalchemy", "matplotlib", "numba"}
    assert "tabulate" not in loaded
