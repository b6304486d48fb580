import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linklearn import InputError
from linklearn.io.numbers import parse_numbers
from linklearn.io.tables import read_matrix, read_table, write_table


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1e-3", "-2", "+.5"], [0.001, -2, 0.5]),
        (["0,5", "1.200,25", "1,250"], [0.5, 1200.25, 1.25]),
        (["1,200.5", "3,000", "1,000,000"], [1200.5, 3000, 1e6]),
        (["1 200", "1'200", "−3"], [1200, 1200, -3]),
        (["25%", "1/3", "0,5 %"], [0.25, 1 / 3, 0.005]),
        (["1+2i", "(1-2j)", "3 + -4i"], [1 + 2j, 1 - 2j, 3 - 4j]),
    ],
)
def test_numbers_as_people_spell_them(cells, expected):
    np.testing.assert_allclose(parse_numbers(cells, str), expected)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2", "1,250"], "1: the comma in '1,250' may mark decimals or thousands"),
        (["0.5", "0,25"], "1: '0,25' does not fit"),
        (["1", ""], "1: must be a number, got ''"),
        (["(12.5)"], "0: must be a number"),
        (["1/0"], "0: must be a number"),
    ],
)
def test_doubtful_numbers_are_refused(cells, message):
    with pytest.raises(InputError, match=message):
        parse_numbers(cells, str)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_decimal_commas_lose_nothing(values):
    cells = ["0,5", *(repr(value).replace(".", ",") for value in values)]
    assert parse_numbers(cells, str)[1:].tolist() == values


@pytest.mark.parametrize(
    "text",
    [
        "name,next_gain\na,1.5\nb c,-2\n",
        "\ufeffNAME;Next Gain\r\na;1,5\r\n;\r\nb c;-2\r\n\r\n",
        "Gains, by name\n\nnext-gain\tnote\tname\n1.5\tx\ta\n-2\t\tb c",
        ',name,next_gain,,\n0, a ,"1.5",,\n1,"b c",-2,,\n',
        "name,next_gain\na,1.5\nname,next_gain\nb c,-2\n",
    ],
)
def test_tables_as_people_save_them(saved, text):
    table = read_table(saved(text), ["name", "next_gain"], ["flag"])
    assert table.names("name") == ["a", "b c"]
    assert table.numbers("next_gain").tolist() == [1.5, -2]
    assert table.flags("flag").tolist() == [False, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lacks name, gain"),
        ("name,gain\n", "no rows"),
        ("name,gain,Gain\na,1,2", "the column gain appears twice"),
        ("name,gain\na,1,5", "line 2 has 3 cells under 2 headings"),
        ("name,gain\n\na,nan", "line 3, column gain: must be a finite real number"),
        ("name,gain,flag\na,1,perhaps", "column flag: must be true or false, got 'perhaps'"),
    ],
)
def test_bad_tables_name_the_place(saved, text, message):
    def read():
        table = read_table(saved(text), ["name", "gain"], ["flag"])
        return table.numbers("gain"), table.flags("flag")

    with pytest.raises(InputError, match=message):
        read()


def test_both_ways_to_store_an_accent_are_one_name(saved):
    assert set(read_table(saved("name\ne\u0301\n\u00e9"), ["name"]).names("name")) == {"é"}


def test_files_that_cannot_be_read(saved, tmp_path):
    with pytest.raises(InputError, match="save it as 'CSV UTF-8'"):
        read_table(saved("name\né", "utf-16"), ["name"])
    with pytest.raises(InputError, match="cannot be read"):
        read_table(tmp_path / "absent.csv", ["name"])


@pytest.mark.parametrize(
    "text",
    [
        "1,2.5,3\n4,5,6\n",
        "Gains\na;b;c\n1;2,5;3\n\n4;5;6",
        ",0,1,2\n0,1,2.5,3\n1,4,5,6\n",
        "  1  2.5  3\n  4  5  6\n",
    ],
)
def test_matrices_as_people_save_them(saved, text):
    assert read_matrix(saved(text)).tolist() == [[1, 2.5, 3], [4, 5, 6]]


def test_a_ragged_matrix_is_refused(saved):
    with pytest.raises(InputError, match="line 2 has 1 numbers, and line 1 has 2"):
        read_matrix(saved("1,2\n3\n4,5"))


def test_written_text_is_never_a_formula(tmp_path):
    write_table(tmp_path / "out.csv", ["name", "value"], [("=1+1", -1.5), ("-3", 2), ("@a,b", 0)])
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines == ["name,value", "'=1+1,-1.5", "-3,2", '"\'@a,b",0']
