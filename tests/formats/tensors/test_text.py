"""Tables, lists and printouts, as people save and paste them."""

import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gradview as gv
from gradview.formats.tensors import limits
from gradview.formats.tensors.files import read_tensor
from support.tensor_files import ARRAYS, assert_same

TABLE = np.array([[1.5, -2, 3], [4, 5000.25, 6]])
CSV = "1.5,-2,3\n4,5000.25,6\n"


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        CSV.replace("-", "−"),
        CSV.replace("5", "\uff15"),
        CSV.replace(",", ",\t"),
        CSV.replace(",", "\t"),
        CSV.replace(",", "   "),
        CSV.replace("\n", ",,\n,,,\n\n"),
        '"1.5", "-2","3"\n"4","5,000.25","6"',
        "sep=;\n1,5;-2;3\n4;5000,25;6",
        "1,5;-2;3\n4;5.000,25;6",
        "1,5;-2;3.0\n4;5\xa0000,25;6",
        "\t1,5\t-2\t3\t\n\t4\t5 000,25\t6\t\n",
        "Run 3; weights, final\n\nx [mm],y [mm],z\n" + CSV,
        "Run 3\n1.5 -2 3\n4 5000.25 6",
        "# from savetxt\n1.5e+00 -2.0e+00 3.0E0\n4. 5.00025e3 +6",
        ",0,1,2\n0,1.5,-2,3\n1,4,5000.25,6",
        "index,a,b,c\n1,1.5,-2,3\n2,4,5000.25,6",
        ",a,b,c\nrow 1,1.5,-2,3\nrow 2,4,5000.25,6",
        '[[1.5, -2, 3], ["4", 5000.25, 6,],]',
        "```json\n[[1.5,-2,3],\n[4,5000.25,6]]\n```",
        "[[ 1.5 -2.  3. ]\n [ 4.  5000.25\n 6. ]]",
        "Out[3]: array([[1.5, -2., 3.],\n  [4., 5000.25, 6.]], shape=(2, 3), dtype=float32)",
        "x = np.array([[1.5, -2, np.float32(3.0)], (4, 5000.25, 6)], np.float32)",
        "Parameter containing:\ntensor([[1.5, -2., 3.],\n [4., 5000.25, 6.]], device='cuda:0',\n"
        "  grad_fn=<AddBackward0>)",
        "{{1.5f, -2.F, 3}, /* row {2} */ {4u, 5000.25f, 0x6},}; // done",
        "static const float w[2][3] = {\n  1.5f, -2, 3,\n  4, 5000.25, 6,\n};",
    ],
)
def test_every_spelling_gives_the_same_table(text):
    assert_same(read_tensor(text).values, TABLE)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_encodings(encoding):
    loaded = read_tensor(f"Größe,b,c\r\n{CSV.replace('-', '–')}".encode(encoding))
    assert_same(loaded.values, TABLE)
    assert loaded.note == "2×3, float64; skipped the heading 'Größe b c'"


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("7", [7]),
        ("1\n2\n3", [1, 2, 3]),
        ("1, 2, 3,", [1, 2, 3]),
        ("x: 1 2 3", [1, 2, 3]),
        ("(1, 2)", [1, 2]),
        ("tensor(0.5000, grad_fn=<SumBackward0>)", [0.5]),
        (">>> print(x[0])\n[1 2]", [1, 2]),
        ("In [1]: x\nOut[1]: array([1, 2])", [1, 2]),
        ("std::vector<float> v{1.f, 2.f};", [1.0, 2.0]),
        ("1.0f, -2.5e1f,", [1.0, -25.0]),
        ("[ True False]", [1, 0]),
        ("1,234;5,678", [1.234, 5.678]),
        ("1.234;5.678", [1.234, 5.678]),
        ("1,234\t0,5", [1.234, 0.5]),
        ("1,234\t0.5", [1234.0, 0.5]),
        ("-0, 1", [-0.0, 1]),
        ("NaN,-nan(ind),1.#QNAN,-1.#IND00,np.nan", [np.nan] * 5),
        ("Inf +INFINITY ∞ 1.#INF −inf -np.inf", [np.inf] * 4 + [-np.inf] * 2),
        ('[NaN, -Infinity, "inf", float("nan")]', [np.nan, -np.inf, np.inf, np.nan]),
        ("{NAN, -INFINITY, 1e-05f}", [np.nan, -np.inf, 1e-5]),
        ("Running on 'GPU 0'\nResource 'Out': 6, -0.432332, 1e+06\n", [6, -0.432332, 1e6]),
        ("[-9223372036854775808, 9007199254740993]", [-(2**63), 2**53 + 1]),
        ("18446744073709551615 1", np.array([2**64 - 1, 1], np.uint64)),
    ],
)
def test_flat_lists(text, values):
    assert_same(read_tensor(text).values, np.array(values))


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        (",a\n0,1.5\n1,2.5", "skipped column 1, which names the rows"),
        ("1\n\n2", "skipped 1 line without values"),
        ("# a\n1", "skipped 1 comment line"),
        ("a,b,c\n1.5,2,\n3,4,", "column 3 has a heading but no values"),
        ("0,1\n0.5,2", "line 1 read as values"),
        ("1,5\n2,5", "commas read as separators"),
        ("1,5;2,5", "commas read as decimal marks"),
        ("w = [1]", "skipped 'w ='"),
        ("tensor([0.3333])", "as exact as it was printed"),
    ],
)
def test_the_note_says_what_was_skipped_or_assumed(text, remark):
    assert remark in read_tensor(text).note


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "there are no values"),
        ("a,b", "line 1: 'a' is not a number"),
        ("1,2,3\n\n4,5", "line 3: this row has 2 cells, but line 1 has 3"),
        ("1\t2\t3\n4\t\t6", "line 2, column 2: the cell is empty"),
        (",2\n3,4", "line 1, column 1: the cell is empty"),
        ("1O\n2", "line 1, column 1: '1O' is not a number"),
        ("#N/A\n2", "line 1, column 1: '#N/A' marks a missing value"),
        ("#DIV/0!\n2", "'#DIV/0!' is not a number"),
        ("x,2\n3,4", "line 1, column 1: 'x' is not a number"),
        ("a,n/a\nb,4", "line 1, column 2: 'n/a' marks a missing value"),
        ("a = 1, 2\nb = 3, 4", "'a = 1' is not a number"),
        ("1_000 2", "'1_000' is not a number"),
        ("(1.5)", "could mean a minus sign"),
        ("1e999", "too large for any type"),
        ('"1,2\n3,4', "line 1: a quotation mark is never closed"),
        ("1,234\t5,678", "line 1, column 1: the mark in '1,234' could be"),
        ("0,5;0.5;1.234", "column 3: the mark in '1.234' could be"),
        ("1,2,3;4,5,6", "'1,2,3' is not a number"),
        ("weight\n1,5\n2,5", "line 2: the comma in '1,5' could separate"),
        ("1,5\n2,05", "line 2: the comma in '2,05' could separate"),
        ("0,5, 1,5", "the comma in '0,5' could separate"),
        ("1,5 2,5", "'5 2' could be one number or several"),
        ("100\xa0200", "could be one number or several"),
        (",a\n5,1.5\n9,2.5", "column 1: the header marks it as an index"),
        ("   a  b\n0  5  6\n1  7  8", "column 1: it has no heading and counts the rows"),
        ("1 2\n...\n3 4", "line 2: the printout was shortened"),
        (repr(np.arange(2000)), "value 4 of the list at line 1, column 7: the printout was short"),
        ("[[1 2]\n ...\n [3 4]]", "line 2, column 2: the printout was shortened"),
        ("[[1, 2],\n [3]]", "line 2, column 2: this list has 1 item, but those before have 2"),
        ("[[1], [[2]]]", "this list is 3 deep, but the first is 2"),
        ("[1, [2]]", "'1,' stands between lists"),
        ("[1,,2]", "value 2 of the list at line 1, column 1: the cell is empty"),
        ("[1, null]", "'null' marks a missing value"),
        ("[[1, 2]", "line 1, column 1: '[' is never closed"),
        ("[1, 2}", "'}' does not close '['"),
        ("[]", "the list is empty"),
        ("[1] [2]", "'[2]' follows the list"),
        ("array([[1, 2]]).T", "follows the list"),
        ("a\n1,2\n[3,4]", "'[3' is not a number"),
        ("[" * 9 + "1" + "]" * 9, "nested more than 8 deep"),
        ("[" * 5000, "nested more than 8 deep"),
        ('{"x": [1]}', "holds an object"),
        ("{010, 1}", "'010' could be octal"),
        ("[1,000, 2,000]", "'000' could be octal or the end of a number"),
        ("int a[4] = {1};", "declared as 4, but its initialiser is 1"),
        ("Resource 'a': 1\nResource 'b': 2", "line 2, column 1: a second Resource line"),
        ("Resource 'a': 1, 2\n5, 3", "the Resource line is broken"),
        ("# sizes 2x2 int8\n1,2", "says 2×2, but 2 values follow"),
        ("# sizes 2 int8\n1,2.5", "INT8 holds only whole numbers, got 2.5 at [1]"),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_ambiguous_or_incomplete_is_refused(text, message):
    with pytest.raises(gv.InputError, match=re.escape(message)):
        read_tensor(text)


@pytest.mark.parametrize(
    ("unit", "count", "message"),
    [("1", limits.MAX_TEXT_BYTES, "too large"), ("1\n", limits.MAX_TEXT_ROWS, "lines or lists")],
)
def test_limits(unit, count, message):
    with pytest.raises(gv.InputError, match=message):
        read_tensor(unit * (count + 1))


@given(ARRAYS)
def test_lists_come_back(array):
    exact = array.astype(np.float64) if array.dtype.kind == "f" else array
    braces = json.dumps(array.tolist()).translate(str.maketrans("[]", "{}"))
    with np.printoptions(floatmode="unique"):
        texts = [json.dumps(array.tolist(), indent=1), braces, repr(exact), str(exact)]
    for text in texts:
        np.testing.assert_equal(read_tensor(text).values.tolist(), array.tolist())
    line = "Resource 'x': " + ", ".join(map(str, array.ravel().tolist()))
    np.testing.assert_equal(read_tensor(line).values.tolist(), array.ravel().tolist())


@given(
    array=ARRAYS,
    marks=st.sampled_from([(", ", "."), ("\t", "."), (" ", "."), (";", "."), (";", ",")]),
    ending=st.sampled_from(["\n", "\r\n", "\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_tables_come_back(array, marks, ending, encoding):
    table = np.repeat(array.reshape(-1, array.shape[-1]), 2, axis=1)
    lines = [marks[0].join(map(str, row)).replace(".", marks[1]) for row in table.tolist()]
    values = read_tensor(ending.join(lines).encode(encoding)).values
    np.testing.assert_equal(values.tolist(), table.squeeze().tolist())
