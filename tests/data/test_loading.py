"""What is asked, what is said and what is refused."""

import numpy as np
import pandas as pd
import pytest

from alstab import AlstabError
from alstab.data.diagnostics import examine
from alstab.data.options import Loading
from support import load


def table(cells, separator=",", labels="ab"):
    rows = (f"{cell}{separator}{labels[n % len(labels)]}" for n, cell in enumerate(cells))
    return "\n".join([f"x{separator}y", *rows]) + "\n"


def first_column(loaded):
    return loaded.dataset.cells[:, 0].tolist()


SIX = [1, 2, 4, 8, 16, 32]


@pytest.mark.parametrize(
    ("content", "flag", "options", "expected"),
    [
        (table(['"1,234"', *SIX]), "--decimal", {"decimal": "comma"}, 1.234),
        (table(['"1,234"', *SIX]), "--decimal", {"decimal": "."}, 1234),
        (table(["1.234", *SIX], ";"), "--decimal", {"decimal": ","}, 1234),
        (table(["01/02/1970"] * 6), "--dates", {"dates": "day-first"}, 31),
        (table(["01/02/1970"] * 6), "--dates", {"dates": "month-first"}, 1),
        (table(SIX)[4:], "--header-row 0", {"header_row": 0}, 1),
        ("5,1,0\n" + "3,4,1\n" * 6, "--header-row 0", {"header_row": 0}, 5),
        ("x;y,z\n" + "7;a,b\n8;c,d\n" * 3, "--separator", {"separator": ";"}, 7),
        (
            table(SIX, labels="あい\u3000").encode("shift-jis") + b"1,\x81\x41",
            "--encoding",
            None,
            0,
        ),
    ],
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(saved, content, flag, options, expected):
    with pytest.raises(AlstabError, match=flag):
        load(saved(content))
    if options:
        assert first_column(load(saved(content), **options))[0] == expected


def test_a_guessed_encoding_is_shown_and_can_be_changed(saved):
    path = saved(table(SIX, labels=["да", "нет"]).encode("cp1251"))
    assert "--encoding" in load(path).notes[0]
    assert load(path, encoding="cp1251").dataset.classes == ("да", "нет")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("x,y\n", {}, "no rows"),
        (table(SIX[:5]), {}, "too few rows: 5"),
        (table(SIX, labels="a"), {}, "only one class, 'a'"),
        (table(SIX, labels="?"), {}, "empty in every row"),
        ("y\n" + "a\nb\n" * 3, {}, "no column to learn from"),
        (table(SIX), {"target": "yy"}, "Did you mean 'y'"),
        (table(SIX), {"drop": ["xx"]}, "Did you mean 'x'"),
        (table(SIX), {"nominal": ["xx"]}, "Did you mean 'x'"),
        (table(SIX), {"target": "y", "drop": "y"}, "is the target"),
        (table(SIX, labels=["good", "bad"]), {"positive": "god"}, "Did you mean 'good'"),
        (table(SIX), {"positive": ["a", "b"]}, "covers every row"),
        (table(SIX) + "1,5,a\n", {}, r"row 8 \('1, 5, a'\) has 3 cells"),
        ("w,x,y,z\n" + "1,2,3,a\n1,2,3,b\n" * 3 + "1,2\n", {}, "row 8 .* has 2 cells"),
        (table(SIX) + '1,"a\n2,b\n', {}, "row 8 opens a quote"),
        ("x,x,y\n" + "1,2,a\n1,2,b\n" * 3, {}, "more than one column named 'x'"),
        (table(["5%", "0.5", *SIX]), {}, "mixes % and plain numbers"),
        (table(["$5", "€5", *SIX]), {}, "mixes"),
        ('[{"x": 1, "y": "a"}]', {}, "JSON"),
        ("<!DOCTYPE html>\n<html>", {}, "HTML"),
        (bytes(range(256)) * 9, {}, "not a kind of file"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), {}, r"old \.xls"),
        (b"\x1f\x8b\x08\x00abc", {}, "damaged or cut short"),
        (b"PK\x03\x04abc", {}, "damaged or cut short"),
        (b"PAR1\x15abc", {}, "damaged or cut short"),
        (table(SIX), {"separator": ";;"}, "--separator takes"),
        (table(SIX), {"decimal": "x"}, "--decimal takes"),
        (table(SIX), {"encoding": "hex"}, "--encoding takes"),
        (table(SIX), {"header_row": -1}, "--header-row takes"),
        (table(SIX), {"header_row": float("nan")}, "--header-row takes"),
        (table(SIX), {"header_row": 99}, "Row 99 .* is empty"),
        (table(SIX), {"dates": "dmy"}, "--dates takes"),
        (table(SIX), {"name": " "}, "--name needs"),
    ],
)
def test_refusals(saved, content, options, message):
    with pytest.raises(AlstabError, match=message):
        load(saved(content), **options)


def test_a_source_that_does_not_exist(saved, tmp_path):
    saved("", "plants.csv")
    for source, message in [
        (tmp_path / "plant.csv", "Did you mean 'plants.csv'"),
        ("tictactoe", "Did you mean 'tic-tac-toe'"),
        (tmp_path, "is a folder"),
        ("openml:iris", "by its id"),
    ]:
        with pytest.raises(AlstabError, match=message):
            load(source)


RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (table(["red", "Red", "blue"] * 2), "'Red' and 'red'"),
        (table(["red", "None"] * 3), "--unknown=None"),
        (table([1] * 40, labels=RANDOM.random(40).round(2)), "'y' looks continuous"),
        (table(RANDOM.normal(size=50) * 1e-7), "'x' has values less than 1e-5 apart"),
        (table([1e-7, 2e-7] * 3), "'x' has values less than 1e-5 apart"),
        (table([2**24, 2**24 + 1] * 3), "'x' has more digits than float32"),
        (table(1e6 + RANDOM.random(500) / 10), "'x' has more digits than float32"),
        ("2019,2020,y\n" + "5,3,a\n4,1,b\n" * 3, "although it holds numbers"),
    ],
)
def test_notes(saved, content, note):
    assert any(note in said for said in examine(load(saved(content)), Loading(nominal="y")).notes)


def test_ordinary_columns_raise_no_note():
    columns = {
        "dense": RANDOM.normal(size=20_000),
        "noisy": RANDOM.choice([0.3, 0.1 + 0.2, 0.5], 20_000),
        "income": RANDOM.integers(10**6, size=20_000),
        "y": RANDOM.integers(2, size=20_000),
    }
    assert load(pd.DataFrame(columns)).notes == []


def test_the_summary_says_what_was_understood(saved):
    sizes = ["NA", *(f"{n % 7},5" for n in range(19))]
    kinds = [""] * 5 + ["a", "b", "b"] * 5
    rows = map(";".join, zip(sizes, kinds, ["yes", "no", "no", "no"] * 5, strict=True))
    assert load(saved("\n".join(["size;kind;ok", *rows])), positive="yes").summary == [
        "Read table.csv as semicolon-separated text, with decimal commas",
        "20 rows, 2 attributes",
        "Numeric (1): size",
        "Nominal (1): kind",
        "Classes of 'ok': no (15), yes (5)",
        "Positive, against the rest: yes",
        "Unknown: 6 cells, in size (1), kind (5)",
        "Took 'ok' as the target; --target chooses another",
        "Read as unknown: NA (--known keeps one as a value)",
    ]


def test_the_default_target_is_found_by_name_then_by_place(saved):
    rows = "a,1,u\nb,2,v\n" * 3
    assert load(saved("Class,x,z\n" + rows)).dataset.target == "Class"
    assert load(saved("w,x,z\n" + rows)).dataset.target == "z"
    assert load(saved("w,x,z\n" + rows), drop="z").dataset.target == "x"
    assert load(saved("w,x,z\n" + rows), target="W").dataset.target == "w"


@pytest.mark.parametrize(
    "classes", [("0", "1"), ("2", "4"), ("2", "10"), ("-1", "1"), ("benign", "malignant")]
)
def test_the_same_rows_under_other_labels_have_the_same_codes(saved, classes):
    dataset = load(saved(table(SIX, labels=classes[::-1]))).dataset
    assert (dataset.classes, dataset.labels.tolist()) == (classes, [1, 0] * 3)


def test_labels_that_a_nan_turned_into_floats():
    frame = pd.DataFrame({"x": range(7), "y": [0, 1, 0, 1, 0, 1, None]})
    dataset = load(frame, positive=1.0).dataset
    assert (dataset.classes, dataset.positive, len(dataset)) == (("0", "1"), ("1",), 6)


def test_unknown_and_known_change_the_spellings(saved):
    assert np.isnan(first_column(load(saved(table(["-999.0", *SIX])), unknown=-999))[0])
    regions = saved(table(["NA", "EU", "none"] * 2))
    assert load(regions).dataset.attributes[0].values == ("EU", "none")
    assert load(regions, known="NA", unknown="none").dataset.attributes[0].values == ("EU", "NA")
    for word in ("-", "None", "missing", "."):
        loaded = load(saved(table([word, word, *SIX])))
        assert (np.isnan(first_column(loaded)[:3]).tolist(), loaded.notes) == ([1, 1, 0], [])
    assert load(saved(table(SIX, labels="+-"))).dataset.classes == ("+", "-")


def test_nominal_keeps_codes_as_they_are_spelled(saved):
    loaded = load(saved(table(["007", "7", "10", "1.10", "1.1", "7.0"])), nominal="x")
    assert loaded.dataset.attributes[0].values == ("1.1", "1.10", "007", "7", "10")


def test_infinities_are_numbers(saved):
    loaded = load(saved(table(["inf", "-Infinity", "1e999", *SIX])))
    assert first_column(loaded)[:4] == [np.inf, -np.inf, np.inf, 1]


def test_categories_keep_their_order_and_unused_values(tmp_path):
    frame = pd.DataFrame(
        {
            "x": pd.Categorical(["NA", "high"] * 3, ["low", "NA", "high"]),
            "y": pd.Categorical([4, 2] * 3, [4, 3, 2]),
        }
    )
    frame.iloc[:, :1].assign(y=list("ab" * 3)).to_parquet(tmp_path / "t.parquet")
    for source in (frame, tmp_path / "t.parquet"):
        assert load(source).dataset.attributes[0].values == ("low", "NA", "high")
    assert load(frame).dataset.classes == ("4", "3", "2")


@pytest.mark.parametrize(("labels", "classes"), [(["ok", ""], ("ok",)), ([""], ())])
def test_labelling_may_start_with_one_class_or_none(saved, labels, classes):
    loaded = load(saved(table(SIX, labels=labels)), keep_unlabelled=True, positive="failed")
    assert (loaded.dataset.classes, loaded.dataset.positive, len(loaded.dataset)) == (
        classes,
        (),
        6,
    )
    assert "No row has the positive class 'failed' yet." in loaded.notes


def test_a_numpy_integer_is_a_row_number(saved):
    assert first_column(load(saved("title\n" + table(SIX)), header_row=np.int64(2))) == SIX


def test_a_header_with_one_name_too_few(saved):
    rows = "".join(f"{['brick', 'sky'][n % 2]},{n},{n}.25\n" for n in range(8))
    loaded = load(saved("row,hue\n" + rows))
    assert (loaded.dataset.target, loaded.dataset.classes) == ("column1", ("brick", "sky"))
    assert loaded.dataset.cells[1].tolist() == [1, 1.25]
    assert "has no name" in loaded.notes[0]
    with pytest.raises(AlstabError, match=r"has no name.*1,5"):
        load(saved("x,y\n" + "1,5,a\n1,7,b\n" * 3))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 3:0.5 10:1\n0 1:2e-3\n0\n" * 3, "LIBSVM"),
        ("# made by hand\n2 qid:1 1:1 2:0 # first\n1 qid:1 1:0 2:1\n", "LIBSVM"),
        ("".join(f"{n % 2},2024-05-{n // 2 + 1:02} 08:00\n" for n in range(20)), "--header-row 0"),
        ("".join(f"2024-05-{n + 1:02},{'ab'[n % 2]}\n" for n in range(20)), "--header-row 0"),
    ],
)
def test_the_message_names_the_cause(saved, content, message):
    with pytest.raises(AlstabError, match=message):
        load(saved(content))


def test_an_error_repeats_a_guess_about_the_header_and_no_other_note(saved):
    with pytest.raises(AlstabError, match=r"only one class.*Took row 3 for the column names"):
        load(saved("Survey\n\n" + table(SIX, labels="a")))
    with pytest.raises(AlstabError, match=r"only one class.*check --target\.$"):
        load(saved(table(SIX, labels="a") + "See the header\n"))


@pytest.mark.parametrize("separator", ";\t")
def test_a_title_and_decimal_commas_do_not_hide_the_separator(saved, separator):
    content = "Survey\n\n" + table(["1,5", "2,5"] * 3, separator) + "Source: ours\n"
    assert first_column(load(saved(content))) == [1.5, 2.5] * 3
