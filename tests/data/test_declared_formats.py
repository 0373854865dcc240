"""ARFF and C4.5 files."""

import numpy as np
import pytest
from scipy.io import arff

from alstab import AlstabError
from support import UCI, load, needs_shared

HEADER = "@relation r\n@attribute x numeric\n@attribute y {'a b', c }\n@data\n"


def decoded(dataset):
    """The rows, as numbers, texts and None."""
    return [
        [
            None if np.isnan(cell) else cell if values is None else values[int(cell)]
            for cell, (_, values) in zip(row, dataset.attributes, strict=True)
        ]
        + [dataset.classes[label]]
        for row, label in zip(dataset.cells, dataset.labels, strict=True)
    ]


@pytest.mark.parametrize(
    "rows",
    [
        "1,'a b'\n2, c\n",
        "1 'a b'\n2\t  c\n",
        '1 , "a b" % it\'s a comment\n%\n\n2,c,\n',
        "{0 1}\n{0 2, 1 c}\n",
        "{ 1 'a b', 0 1 }, {1}\n2,c, {1.0}\n",
    ],
)
def test_quotes_padding_blanks_comments_and_sparse_rows(saved, rows):
    dataset = load(saved(HEADER + rows * 3, "t.arff")).dataset
    assert decoded(dataset) == [[1, "a b"], [2, "c"]] * 3


def test_declared_values_keep_their_case_order_and_spelling(saved):
    content = (
        "% made up\n@RELATION r\n@ATTRIBUTE 'a\\'s %' {null, None,\n NA, '?', 'x,y', 5%, O'Neil}\n"
        "@attribute class{hud,hUd,unused}\n@DATA\n"
        "NA,hud\nNone,hUd\nnull,hud\n?,hUd\n'?',hud\n'x,y',hud\n5%,hud\nO'Neil,hud\n"
    )
    loaded = load(saved(content, "no-ending"))
    values = ("null", "None", "NA", "?", "x,y", "5%", "O'Neil")
    assert loaded.dataset.attributes == (("a's %", values),)
    assert loaded.dataset.classes == ("hud", "hUd", "unused")
    assert [row[0] for row in decoded(loaded.dataset)] == ["NA", "None", "null", None, *values[3:]]
    assert loaded.table.row_numbers.tolist() == list(range(7, 15))


def test_a_quoted_comma_among_blank_separated_cells(saved):
    content = HEADER.replace("a b", "a,b") + "1 'a,b'\n2 c\n" * 3
    assert decoded(load(saved(content, "t.arff")).dataset)[0] == [1, "a,b"]


def test_date_attributes(saved):
    content = (
        '@relation r\n@attribute a date\n@attribute b date "MM/dd/yyyy HH:mm"\n'
        "@attribute y {u,v}\n@data\n"
        + "1970-01-02T12:00:00,'01/02/1970 06:00',u\n?,'02/01/1970 00:00',v\n"
        * 3
    )
    rows = decoded(load(saved(content, "t.arff")).dataset)
    assert rows[:2] == [[1.5, 1.25, "u"], [None, 31, "v"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "1,c\n2,C\n", "'C' in row 6, but declares only 'a b', 'c'"),
        (HEADER + "1,c\n2,'a b'\n" * 3 + "one,c\n", "declares numbers for 'x'.*'one' in row 11"),
        (HEADER + "1,c,3\n", "line 5: the row has 3 values"),
        (HEADER + "1,'a b\n", "line 5: the quotes do not pair up"),
        (HEADER + "{2 1}\n", "line 5: .* from 0 to 1"),
        (HEADER + "{0 1, 0 2}\n", "line 5: .* new attribute"),
        (HEADER + "{0 1\n", "line 5: the sparse row does not end"),
        (HEADER.replace("c }", "c"), "line 3: the list of values does not end"),
        (HEADER.replace("numeric", "relational"), "line 2: 'x' has the type 'relational'"),
        (HEADER.replace("@data\n", ""), "no @data line"),
        (HEADER, "no rows"),
    ],
)
def test_a_faulty_arff_file_is_refused_with_its_line(saved, content, message):
    with pytest.raises(AlstabError, match=message):
        load(saved(content, "t.arff"))


@needs_shared
@pytest.mark.parametrize("name", ["sonar", "labor", "vehicle", "car"])
def test_arff_cells_agree_with_scipy(name):
    def plain(cell):
        if isinstance(cell, bytes):
            return None if cell == b"?" else cell.decode().strip("'")
        return None if np.isnan(cell) else cell

    theirs = [list(map(plain, row)) for row in arff.loadarff(UCI / f"{name}.arff")[0]]
    assert decoded(load(UCI / f"{name}.arff").dataset) == theirs


NAMES = """| golf
Play, Don't Play.  | the classes

outlook: sunny, overcast,
         rain\\, heavy.
serial: ignore.
temperature: continuous
class: 0.5, 1.
"""
DATA = "| rows\nsunny, 1, 85.5, 0.5, Don't  Play.\nrain\\, heavy,2,?,1,Play | wet\n"


@pytest.mark.parametrize("given", ["golf.names", "golf.data"])
def test_a_c45_pair_by_either_file(saved, tmp_path, given):
    saved(NAMES, "golf.names")
    saved(DATA * 3, "golf.data")
    dataset = load(tmp_path / given).dataset
    assert (dataset.name, dataset.target) == ("golf", "class_")
    assert dataset.attributes[0] == ("outlook", ("sunny", "overcast", "rain, heavy"))
    due = [["sunny", 85.5, "0.5", "Don't Play"], ["rain, heavy", None, "1", "Play"]]
    assert decoded(dataset) == due * 3


def test_faulty_c45_pairs(saved):
    names = saved(NAMES, "golf.names")
    with pytest.raises(AlstabError, match=r"needs its rows beside it, in golf\.data"):
        load(names)
    saved(DATA + "sunny,1\n", "golf.data")
    with pytest.raises(AlstabError, match="line 4: the row has 2 values, but 5"):
        load(names)


def test_a_names_file_of_prose_points_to_plain_csv(saved):
    saved("1. Title: Some plants\n\n2. Sources\n", "plants.names")
    data = saved("1,a\n2,b\n" * 3, "plants.data")
    with pytest.raises(AlstabError, match="--header-row 0"):
        load(data)
    assert decoded(load(data, header_row=0).dataset) == [[1, "a"], [2, "b"]] * 3


@pytest.mark.parametrize(
    "declarations",
    [
        "s\td\tc\td\thigh low\nm\tc\t\t\t\n",
        "string\tdiscrete\tcontinuous\tdiscrete\thigh low\nmeta\tclass\n",
        "string\td\t\td\thigh low\nignore\tclass\tunit=cm\t\t\n",
    ],
)
def test_oranges_rows_of_types_and_roles(saved, declarations):
    rows = "p\tyes\t1.5\t2\tlow\nq\tno\t?\t~\thigh\n" * 3
    dataset = load(saved("who\tok\tsize\tdoors\tprice\n" + declarations + rows, "t.tab")).dataset
    assert (dataset.target, dataset.classes, len(dataset)) == ("ok", ("no", "yes"), 6)
    assert dataset.attributes == (("size", None), ("doors", ("2",)), ("price", ("high", "low")))
    np.testing.assert_array_equal(dataset.cells[:2], [[1.5, 0, 1], [np.nan, np.nan, 0]])


def test_letters_that_orange_also_uses_are_data(saved):
    assert len(load(saved("cap\tstem\ty\n" + "d\tc\ts\nc\tm\ti\n" * 3, "t.tab")).dataset) == 6


def test_keel_names_its_inputs_and_output(saved):
    header = (
        "@relation r\n@attribute ok{yes, no}\n@attribute serial integer[1,9]\n"
        "@attribute size real [0.0, 9.0]\n@inputs size\n@outputs ok\n@data\n"
    )
    dataset = load(saved(header + "yes, 1, 2.5\nno, 2, <null>\n" * 3, "t.dat")).dataset
    assert (dataset.target, dataset.attributes) == ("ok", (("size", None),))
    np.testing.assert_array_equal(dataset.cells[:2, 0], [2.5, np.nan])


def test_a_data_file_with_a_header_is_pointed_to_the_flag(saved):
    saved("a, b.\nsize: continuous.\ncolour: red, blue.\n", "t.names")
    path = saved("Size,Hue,kind\n" + "1,red,a\n2,blue,b\n" * 3, "t.data")
    with pytest.raises(AlstabError, match="--header-row 1"):
        load(path)
    assert len(load(path, header_row=1).dataset) == 6
