import numpy as np
import pytest

from iuq_core.errors import InputError
from iuq_pipeline.readers.table import read_table

CLEAN = "time,a,b\n0,1.5,-2.25\n0.5,1250.5,3\n1,0.125,4\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
VALUES = [[0, 0.5, 1], [1.5, 1250.5, 0.125], [-2.25, 3, 4]]

SPELLINGS = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows code page": CLEAN.replace("b\n", "b (°C)\n").encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "blanks": CLEAN.replace(",", "   "),
    "blanks under a commented header": "# run 7\n# " + CLEAN.replace(",", " "),
    "semicolons and decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1250", "1.250"),
    "thousands commas": CLEAN.replace("1250.5", '"1,250.5"'),
    "stated separator": "sep=;\n" + SEMICOLONS,
    "quoted header": CLEAN.replace("time,a,b", '"time","a","b"'),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "title": "Creep tests, spring\n\n" + CLEAN,
    "export details": "Operator,lab 2\nVersion,3\nRate,10\n\n" + CLEAN,
    "groups": ",batch 1,\n" + CLEAN,
    "a number as the title": "2024\n" + CLEAN,
    "numbers as groups": ",10,20\n" + CLEAN,
    "blanks and units": CLEAN.replace(",", " ").replace("time a b", "time (s) a [mm] b"),
    "blanks and names with blanks": CLEAN.replace(",", "  ").replace("time", "time (in s)"),
    "R's row names": '"time" "a" "b"\n"1" 0 1.5 -2.25\n"2" 0.5 1250.5 3\n"3" 1 0.125 4\n',
    "units row": CLEAN.replace("b\n", "b\n[s],[mm],[mm]\n"),
    "bare units row": CLEAN.replace("b\n", "b\ns,mm,mm\n"),
    "units in the names": CLEAN.replace("time,a,b", "Time (s),A [mm],B [mm]"),
    "empty rows": CLEAN.replace("\n0.5", "\n\n,,\n0.5") + ",,\n\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "totals": CLEAN + "Total,1252.125,4.75\n",
    "remark below": CLEAN + "End of export\n",
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "accountant's minus": CLEAN.replace("-2.25", "(2.25)"),
    "Fortran exponent": CLEAN.replace("1250.5", "1.2505D+03"),
    "terminal colours": "\x1b[1m" + CLEAN.replace("b\n", "b\x1b[0m\n"),
}


@pytest.fixture
def table(tmp_path):
    def of(text, name="t.csv", **keys):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / name, **keys)

    return of


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_clean_values(table, text):
    found = table(text)
    assert [found.numbers(name).tolist() for name in ("time", "a", "b")] == VALUES


@pytest.mark.parametrize("name", ["é", "Ω", "\u2212x", "試料", "µm"])
def test_a_short_utf8_file_is_not_taken_for_another_encoding(table, name):
    assert table(f"time,{name}\n0,1\n").names == ("time", name)


def test_numbers_survive_the_round_trip_through_text(table):
    values = np.random.default_rng(0).standard_normal(500) * 10.0 ** np.arange(-250, 250)
    text = "".join(f"{row};{value!r}\n" for row, value in enumerate(values.tolist()))
    assert np.array_equal(table(text).numbers(2), values)
    assert np.array_equal(table(text.replace(".", ",")).numbers(2), values)


@pytest.mark.parametrize("mark", ["", "NaN", "NA", "n/a", "#N/A", "-", "null"])
def test_a_missing_value_is_nan(table, mark):
    assert np.isnan(table(CLEAN.replace("1250.5", mark)).numbers("a")).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1250.5", "12O5"), r"line 3, column `a`: '12O5' is not a number"),
        (CLEAN.replace("0,1.5", "0,about 1.5"), r"line 2, column `a`: 'about 1.5' is not a number"),
        (CLEAN.replace("1250.5", "#DIV/0!"), "'#DIV/0!' is not a number"),
        (CLEAN.replace("1250.5", "inf"), "'inf' is not finite"),
        ('time,a,note\n0,1,"two\nlines"\n1,x,\n', r"line 4, column `a`"),
        ("time\ta\n0\t1,250\n1\t2,500\n", "could be 1.250 or 1250"),
        ("time,a\n0,1,5\n1,2,5\n", "more cells than the header has names"),
        ("time a b\n0 1 2\n1 3\n2 4 5\n", "line 3 has fewer than 3 cells"),
        ('time,a\n0,"1\n1,2\n', "quotation mark left open"),
        ("time,a,a\n0,1,2\n", "could be any of the columns"),
        ("time\t\ta\tb\n0\t1\t2\n1\t3\t4\n", "names may be shifted"),
        ("time,a\n0,1\n1,2\ntime,a\n0,3\n", "line 4, column `a`: 'a' is not a number"),
        ("time,a\n", "no rows of data"),
        ("", "is empty"),
        ("time,aa\n0,1\n", "no column `a`. Did you mean `aa`"),
        (b"PK\x03\x04" + bytes(range(256)), "not a text table"),
    ],
)
def test_a_fault_is_named(table, text, message):
    with pytest.raises(InputError, match=message):
        table(text).numbers("a")


def test_a_stated_decimal_mark_settles_two_readings(table):
    text = "time\ta\n0\t1,250\n1\t2,500\n"
    assert table(text, decimal=",").numbers("a").tolist() == [1.25, 2.5]
    assert table(text, decimal=".").numbers("a").tolist() == [1250, 2500]


def test_only_the_columns_and_rows_asked_for_need_be_clean(table):
    found = table("time,a,b\n0,1,5\n1,x,6\n2,3,7\n")
    assert found.numbers("b").tolist() == [5, 6, 7]
    assert found.numbers("a", rows=np.array([True, False, True]))[[0, 2]].tolist() == [1, 3]


def test_a_range_picks_one_of_two_tables(table):
    assert table("time,a,,time,a\n0,1,,0,5\n1,2,,1,6\n2,3,,2,7\n", range="D1:E3").numbers("a").tolist() == [5, 6]


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".npz", ".h5", ".mat", ".csv"])
def test_a_damaged_file_is_an_input_error(table, suffix):
    with pytest.raises(InputError, match=f"t{suffix}"):
        table(np.random.default_rng(0).bytes(4000), f"t{suffix}").numbers("a")


def test_a_key_of_another_format_is_refused(table):
    with pytest.raises(InputError, match="`sheet` does not apply"):
        table(CLEAN, sheet="Data")
