import numpy as np
import pytest

from alstab import Warehouse
from alstab.queries.claims import claims
from alstab.queries.published import published_rows
from alstab.storage.store import Store
from made_up import PAPER_DATASETS, SAMPLERS, add_active, add_ensembles, add_trials

POSTER = published_rows("ensemble_verdicts")
TABLE_1 = {record["dataset"]: record for record in published_rows("errors")}
WOBBLE = np.array([1, -1] * 5)


def judged(db):
    with Store(db).read() as connection:
        rows = claims(connection)
    return {row["claim"]: (row["verdict"], row["ours"]) for row in rows.records}, rows.notes


def as_claimed(dataset, criterion, method, statistic, measure, epsilon):
    """Scores of which every claim is true."""
    place = PAPER_DATASETS.index(dataset)
    is_dkm = criterion == "dkm"
    if statistic == "error":
        return float(TABLE_1[dataset][method]) + (not is_dkm) * 0.01
    if statistic == "size":
        return 30 * [1, 1.38, 1.3, 1.1, 1.2][SAMPLERS.index(method)]
    if measure != "region" or statistic == "runstab":
        return [0.1, 0.5, 0.4, 0.3, 0.2][SAMPLERS.index(method)] + is_dkm * 0.01
    # The samplers take turns, but on finalstab QBag loses to Random only narrowly.
    order = ["qbag", "random", "qboost", "bootlv", "uncert"]
    turn = (order.index(method) + place) % 5
    if statistic == "prevstab":
        turn = turn if place % 2 else 4 - turn
    elif dataset == "kr-vs-kp":
        turn = order.index(method)
    return 0.9 - turn * (0.1 if place % 5 < 4 else 0.001) + is_dkm * 0.01


def test_nothing_is_judged_before_it_is_run(db):
    found, _ = judged(db)
    assert set(found.values()) == {("not run", None)}


def test_results_like_the_papers_reproduce_its_claims(db):
    with Store(db).write() as connection:
        add_active(connection, as_claimed)
    found, notes = judged(db)
    assert notes == []
    ours = Warehouse(db).ranks()["average_rank"]
    theirs = [float(row[method]) for row in published_rows("average_ranks") for method in SAMPLERS]
    assert found.pop("table-2")[1] == f"r = {np.corrcoef(ours, theirs)[0, 1]:.3f} over 140"
    others = {claim: outcome for claim, outcome in found.items() if outcome[0] != "reproduced"}
    assert others == dict.fromkeys(["poster-1", "poster-2", "poster-3"], ("not run", None))
    assert found["1"][1] == "8 of 8"
    assert found["2b"][1] == "1.38 times"
    assert found["6a"][1] == "45 of 45"
    assert found["table-1"][1] == "gap 0.0000 over 80"


def test_contrary_results_reproduce_none(db):
    def contrary(dataset, criterion, method, statistic, measure, epsilon):
        level = [3, 0, 1, 2, 4][SAMPLERS.index(method)] - (criterion == "dkm") / 10
        if statistic == "size":
            return [20, 40, 10, 10, 10][SAMPLERS.index(method)]
        return 0.5 + level / (-10 if statistic in ("error", "prevstab") else 10)

    with Store(db).write() as connection:
        add_active(connection, contrary)
    found, _ = judged(db)
    assert {found[c][0] for c in found if not c.startswith("poster")} == {"not reproduced"}


def test_a_partial_study_is_said_to_be_one(db):
    with Store(db).write() as connection:
        add_active(connection, as_claimed, PAPER_DATASETS[:4])
        connection.execute("delete from stored_series where criterion = 'entropy'")
    found, notes = judged(db)
    assert found["3"] == ("not run", "3 of 3")
    assert found["6a"] == found["figure-2"] == ("not run", None)
    assert "4 of the paper's 16" in notes[0]


@pytest.mark.parametrize("sign", [1, -1])
def test_the_posters_table_is_counted_by_direction(db, sign):
    cells = {(record["dataset"], record["ensemble"]): record for record in POSTER}

    def errors(dataset, method, scheme):
        if method == "bagging":
            return [100] * 10
        verdict = cells[dataset, method]["tenfold" if scheme == "10-fold" else "five_by_two"]
        return 100 + WOBBLE + sign * {"win": -20, "loss": 20, "none": 0}[verdict]

    datasets, methods = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    with Store(db).write() as connection:
        add_ensembles(connection, errors, datasets, ["bagging", *methods])
    found, _ = judged(db)
    assert found["poster-1"][0] == "reproduced"
    assert "at 0.05: 91 and 46 of 182" in found["poster-1"][1]
    assert found["poster-2"][0] == ("reproduced" if sign > 0 else "not reproduced")
    assert ("91 same / 0 opposite" if sign > 0 else "0 same / 91 opposite") in found["poster-2"][1]


@pytest.mark.parametrize(("rejected", "verdict"), [(12, "reproduced"), (7, "not reproduced")])
def test_an_excess_of_type_1_errors_must_be_beyond_chance(db, rejected, verdict):
    quiet = np.tile(np.c_[20 + WOBBLE, [20] * 10], (100, 1, 1))
    noisy = quiet.copy()
    noisy[:rejected, :, 0] += 10
    with Store(db).write() as connection:
        add_trials(connection, {(0, "10-fold"): noisy, (0, "5x2"): quiet})
    assert judged(db)[0]["poster-3"] == (verdict, f"{rejected / 100:.3f} and 0.000 in 100 trials")


def test_a_claim_says_in_how_many_splits_it_holds(db):
    with Store(db).write() as connection:
        add_active(connection, as_claimed)
        connection.execute(
            """
            create temp table later as from (values (2), (3)) as t (n);
            insert into stored_series
            select s.* replace (series_id + 1000 * n as series_id, n as split)
            from stored_series as s, later;
            insert into cached_scores select c.* replace (
                series_id + 1000 * n as series_id,
                case when statistic = 'size' and n = 3 then 1 / score else score end as score
            ) from cached_scores as c, later
            """
        )
    rows = Warehouse(db).claims().set_index("claim")[["verdict", "splits", "held_in"]]
    assert list(rows.loc["1"]) == ["reproduced", 3, 3]
    assert list(rows.loc["2a"]) == ["reproduced", 3, 2]
    assert list(rows.loc["poster-1"]) == ["not run", 0, 0]
