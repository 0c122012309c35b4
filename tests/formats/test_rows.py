import numpy as np
import pytest
from pandas import DataFrame as Frame

from verify import InputError
from verify.domains.rows import rows_in_memory
from verify.exact import Rational
from verify.formats.csv_rows import parse_names, parse_rows
from verify.formats.table import csv_text

NAMED, NAMELESS = ("age", "net pay", "debt"), ("x0", "x1", "x2")
CLEAN = [[0.5, 12, -0.25], [0.1, 3.5, 7.75]]
SAME = {
    "no header": "0.5,12,-0.25\n0.1,3.5,7.75",
    "header": "age,net pay,debt\n0.5,12,-0.25\n0.1,3.5,7.75\n",
    "other names": "a,b,c\n0.5,12,-0.25\n0.1,3.5,7.75\n",
    "label": "a,b,c,label\n0.5,12,-0.25,1\n0.1,3.5,7.75,0\n",
    "label first": "Class,a,b,c\n1,0.5,12,-0.25\n0,0.1,3.5,7.75\n",
    "empty labels": "a,b,c,label\n0.5,12,-0.25,\n0.1,3.5,7.75,\n",
    "index and label": ",a,b,c,y\n17,0.5,12,-0.25,1\n4,0.1,3.5,7.75,0\n",
    "pandas numbers": ",0,1,2\n0,0.5,12,-0.25\n1,0.1,3.5,7.75\n",
    "R": '"a" "b" "c"\n"1" 0.5 12 -0.25\n"2" 0.1 3.5 7.75\n',
    "savetxt": "# a b c\n5.0e-01 1.2e+01 -2.5e-01\n1.0e-01  3.5e+00  7.75e+00\n",
    "semicolons": "sep=;\na;b;c\n0,5;12;-0,25\n0,1;3,5;7,75\n",
    "quoted decimal commas": '"0,5",12,"-0,25"\n"0,1","3,5","7,75"\n',
    "tabs": "a, b\tc\td\n0.5\t12\t-0.25\n0.1\t3.5\t7.75\n",
    "title": "Survey of 2024; second wave\n\na,b,c\n0.5,12,-0.25\n0.1,3.5,7.75\n",
    "padded title and blank rows": "Survey,,\n,,\n0.5,12,-0.25\n\n,,\n0.1,3.5,7.75\n\n",
    "trailing delimiters": "a,b,c,\n0.5,12,-0.25,\n0.1,3.5,7.75,\n",
    "comments and spaces": "# rows\n 0.5 , 12 , -0.25\n# more\n.1, +3.5, 775E-2\n",
    "fractions": "1/2,12,−1/4\n1/10,7/2,31/4\n",
}


@pytest.mark.parametrize("inputs", [NAMED, NAMELESS])
@pytest.mark.parametrize("form", SAME)
def test_forms_of_the_same_rows(form, inputs):
    rows = parse_rows(SAME[form], inputs, renaming=True)
    assert rows.floats.tolist() == CLEAN
    assert rows.exact(1) == (Rational(1, 10), Rational(7, 2), Rational(31, 4))


@pytest.mark.parametrize(
    "header", ["debt,id,age,net pay", "Debt,id, AGE,net_pay", "debt,id,age,net pay\n€,n,y,€"]
)
def test_columns_are_found_by_name(header):
    assert parse_rows(f"{header}\n-0.25,9,0.5,12\n7.75,8,0.1,3.5\n", NAMED).floats.tolist() == CLEAN


def test_a_fault_far_down_is_found():
    with pytest.raises(InputError, match="line 1001, column 2"):
        parse_rows("1,2,3\n" * 1000 + "1,,3\n", NAMELESS)


def test_a_feature_may_be_called_class():
    assert parse_rows("class,age,fare,label\n3,22,7.25,0\n", NAMELESS).names == ("class", "age", "fare")


@pytest.mark.parametrize(
    "text, ignore",
    [
        ("0.5,12,-0.25,1\n0.1,3.5,7.75,0\n", ["4"]),
        ("0.5,12,-0.25,Iris setosa\n0.1,3.5,7.75,Iris virginica\n", ["4"]),
        ("0,0.5,12,-0.25\n1,0.1,3.5,7.75\n", ["1"]),
        ("id,a,Net Pay,b,c,grade\n1,0.5,9,12,-0.25,average\n2,0.1,9,3.5,7.75,good\n", ["net_pay", "grade"]),
        ("country,2019,2020,2021\nPeru,0.5,12,-0.25\nChad,0.1,3.5,7.75\n", ["country"]),
    ],
)
def test_spare_columns_are_left_out_only_on_request(text, ignore):
    assert parse_rows(text, NAMELESS, ignore=ignore).floats.tolist() == CLEAN
    with pytest.raises(InputError, match="--ignore"):
        parse_rows(text, NAMELESS)


def test_an_unknown_column_cannot_be_ignored():
    with pytest.raises(InputError, match="did you mean 'rooms'"):
        parse_names("a,b,c,rooms\n", NAMELESS, ignore=["roms"])
    with pytest.raises(InputError, match="no header"):
        parse_rows(SAME["no header"], NAMELESS, ignore=["rooms"])


def test_other_names_than_the_models_must_be_asked_for():
    with pytest.raises(InputError, match="doesn't name the model's input 'age'"):
        parse_rows(SAME["other names"], NAMED)
    assert parse_names(SAME["other names"], NAMED) == ("a", "b", "c")
    assert parse_rows(SAME["pandas numbers"], NAMED).floats.tolist() == CLEAN


@pytest.mark.parametrize("header", ["x1,x0", "x_1,x_0", "X 1,X 0", "x[1],x[0]", "x01,x00"])
def test_numbered_inputs_are_found_in_any_spelling(header):
    assert parse_rows(f"{header}\n0.25,1\n", ["x0", "x1"]).floats.tolist() == [[1, 0.25]]


def test_a_coordinate_is_no_label():
    assert parse_rows("label,x,y\n1,0.5,0.25\n", ["x0", "x1"]).names == ("x", "y")


@pytest.mark.parametrize("title", ["Doses\n\n", "Doses in 2024\n", "# doses\n"])
def test_a_title_above_a_single_column(title):
    assert parse_rows(f"{title}dose\n0.5\n", ["x0"]).names == ("dose",)


DOUBTFUL = {
    "x2,x1\n1,2\n": "out of order",
    "feature_1,feature_0\n1,2\n": "out of order",
    "x1,dose\n1,2\n": "not 'x0'",
    "t,x,y\n1,2,3\n": "t, x, y",
    "label,a\n1,2\n": "without label",
    "a,b\n1,0.5,0\n2,0.5,1\n": "header in line 1 has 2 cells",
    "a,b\n5%,6%\n1,2\n": "line 2",
    "a,b\nlow,high\n1,2\n": "line 2",
    "$5,$6\n1,2\n": "line 1",
    "9.5;0.5\n1,2\n3,4\n": "line 1",
    "a,b\n1,2\n####,3\n": "line 3",
    "Sales\n2021,2019\n15,12\n": "line 2: is 2021, 2019 a header",
    "id,a,b\n1,1,2\n2,1,2\n,2,4\n": "line 4",
    "id,a,b\np,1,2\nq,1,2\nMean,1,2\n": "line 4",
    "x0,x1,note\n1,2,\n1,2,Subtotal\n3,4,\n": "line 3",
}


@pytest.mark.parametrize("text", DOUBTFUL)
def test_no_row_or_column_is_guessed(text):
    with pytest.raises(InputError, match=DOUBTFUL[text]):
        parse_rows(text, ["x0", "x1"])


REFUSED = {
    "age,net pay,debt\n1,2,3\n4,,6\n": r"line 3, column 2 \(net pay\): the cell is empty",
    ",2,3\n4,5,6\n": "line 1, column 1: the cell is empty",
    "1,2,3\n4,NaN,6\n": "line 2, column 2: 'NaN' is not a finite",
    "1,2,-inf\n": "line 1, column 3: '-inf' is not a finite",
    "age,net pay,debt\nNA,NA,NA\n1,2,3\n": "line 2, column 1",
    "abc,2,3\n4,5,6\n": "line 1, column 1: 'abc'",
    "1,2,1_000\n": "line 1, column 3",
    '1,2,"3;4"\n': "line 1, column 3",
    "1,2,1e400\n": "beyond the range of floats",
    "1,2,1e999999999\n": "exponent",
    "1,2,3\n4,5\n": "line 2 has 2 cells, but line 1 has 3",
    "1,2\n": "3 inputs, but the rows have 2 columns",
    "a,b,label\n1,2,0\n": "3 inputs, but the rows have 2 columns",
    "0.5,1.5,2.5,3.5\n": "3 inputs, but the rows have 4 columns",
    "2,1.5,2.5,30\n1,1.5,2.5,40\n": "3 inputs, but the rows have 4 columns",
    "a,b,c\n0.5,1.5,2.5,1\n": "header in line 1 has 3 cells",
    "0,1,2\n0.5,1.5,2.5\n": "header or a row",
    "net pay,age,dept\n1,2,3\n": "not 'debt'",
    "age,age,net pay,debt\n1,2,3,4\n": "twice",
    '"1,234",2,3\n': "decimal mark or a thousands",
    "1.234;2;3\n": "decimal mark or a thousands",
    "1,5;2;3\n1.5;2;3\n": "line 1 has a comma in a number, and line 2 a point",
    "age,net pay,debt\n": "no rows",
    "": "no rows",
}


@pytest.mark.parametrize("text", REFUSED)
def test_errors_name_the_place_and_the_cause(text):
    with pytest.raises(InputError, match=REFUSED[text]):
        parse_rows(text, NAMED)


def test_one_column_with_decimal_commas_is_not_a_column_and_a_label():
    assert parse_rows("x\n0.5\n", ["x0"]).floats.tolist() == [[0.5]]
    with pytest.raises(InputError, match="decimal comma"):
        parse_rows("0,5\n0,25\n", ["x0"])


def test_ties_in_floats_are_settled_exactly():
    rows = parse_rows("0.3,1\n0.30000000000000000001,2\n0.29999999999999999999,0\n", ["a", "b"])
    assert len(set(rows.floats[:, 0])) == 1
    assert rows.compare([Rational(3, 10), Rational(1)]).tolist() == [[0, 0], [1, 1], [-1, -1]]
    assert rows.span()[0].width == Rational(2, 10**20)


def test_names_stay_text_in_a_spreadsheet_and_read_back():
    names = ("=SUM(A1)", "'-x", 'a "b", c|d')
    text = csv_text([names, ["-1/3", -2.5, "+1"]])
    assert text.startswith("'=SUM") and text.endswith("\n-1/3,-2.5,+1\n")
    assert parse_rows(text, names).exact(0) == (Rational(-1, 3), Rational(-5, 2), 1)
    assert parse_names(text, NAMELESS) == names


def test_names_need_a_header_but_no_rows():
    assert parse_names("age;net pay;debt;label\n", NAMELESS) == NAMED
    with pytest.raises(InputError, match="no header"):
        parse_names(SAME["no header"], NAMELESS)


def test_rows_in_memory():
    frame = Frame({"debt": [-0.25, 7.75], "age": [0.5, 0.1], "label": ["a", "b"], "net pay": [12, 3.5]})
    assert rows_in_memory(frame, NAMED).floats.tolist() == CLEAN
    assert rows_in_memory(np.float32([0.1, 0, 1]), NAMED).exact(0)[0] == Rational(13421773, 2**27)
    assert rows_in_memory([["1/3", 2**60 + 1, 0.5]], NAMED).exact(0) == (Rational(1, 3), 2**60 + 1, 0.5)
    assert len(rows_in_memory(np.zeros((5, 1, 3)), NAMED)) == 5


def test_a_data_frame_follows_the_rules_of_a_file():
    frame = Frame({"a": [0.5, 0.1], "b": [12, 3.5], "c": [-0.25, 7.75], "rooms": [2, 4]})
    assert rows_in_memory(frame, NAMELESS, ignore=["rooms"]).floats.tolist() == CLEAN
    with pytest.raises(InputError, match="--ignore rooms"):
        rows_in_memory(frame, NAMELESS)
    frame.index = ["first", "Total"]
    with pytest.raises(InputError, match="row 1: 'Total'"):
        rows_in_memory(frame, NAMELESS, ignore=["rooms"])
    with pytest.raises(InputError, match="no column names"):
        rows_in_memory(CLEAN, NAMELESS, ignore=["rooms"])


@pytest.mark.parametrize("rows", [[], [[1, 2]], [[1, 2, 3], [4]], [[1, 2, np.nan]], [[1, 2, None]], None])
def test_bad_rows_in_memory(rows):
    with pytest.raises(InputError):
        rows_in_memory(rows, NAMED)
