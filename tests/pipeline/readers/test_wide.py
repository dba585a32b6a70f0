import pytest

from iuq_core.errors import InputError

KEYS = 'files = { y = "y.csv" }'
BOTH = 'files = { y = "y.csv", z = "z.csv" }'
A, B = [(0, 5), (1, 7), (2, 6)], [(0, 9), (1, 4), (2, 8)]
CLEAN = "time,a,b\n0,5,9\n1,7,4\n2,6,8\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "x,a,b\n0,5,9\n1,7,4\n2,6,8\n",
        "b,a,Time\n9,5,0\n4,7,1\n8,6,2\n",
        "time,a,b\n2,6,8\n0,5,9\n1,7,4\n",
        ",time,a,b\n0,0,5,9\n1,1,7,4\n2,2,6,8\n",
        "No.,t,a,b\n1,0,5,9\n2,1,7,4\n3,2,6,8\n",
        "time,a,b,Mean,SD,Max\n0,5,9,7,2,9\n1,7,4,5.5,1.5,7\n2,6,8,7,1,8\n",
        "time,a,,b,remarks\n0,5,,9,start\n1,7,,4,\n2,6,,8,\n",
        "time (s),a (mm),b (mm)\n0,5,9\n1,7,4\n2,6,8\n",
        "time,a,time,b\n0,5,0,9\n1,7,1,4\n2,6,2,8\n",
        "a,,b,\nstrain,stress,strain,stress\n0,5,0,9\n1,7,1,4\n2,6,2,8\n",
        "x of a,a,x of b,b\n0,5,0,9\n1,7,1,4\n2,6,2,8\n",
        "specimen,0,1,2\na,5,7,6\nb,9,4,8\n",
        "time,0,1,2\na,5,7,6\nb,9,4,8\n",
        ",0.0,1.0,2.0\na,5,7,6\nb,9,4,8\n",
    ],
)
def test_every_arrangement_gives_the_same_curves(read, text):
    assert read(KEYS, {"y.csv": text}) == {"a": {"y": A}, "b": {"y": B}}


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        ("", "0,5,9\n1,7,4\n2,6,8\n"),
        ("", "time,1,2\n0,5,9\n1,7,4\n2,6,8\n"),
        ("", "time,y,y\n0,5,9\n1,7,4\n2,6,8\n"),
        ("", "0,5,0,9\n1,7,1,4\n2,6,2,8\n"),
        ("", "id,0,1,2\n1,5,7,6\n2,9,4,8\n"),
        ("transpose = true", "Title\n0,1,2\n5,7,6\n9,4,8\n"),
        ("time = 3", "5,9,0\n7,4,1\n6,8,2\n"),
        ("time_step = 1", "5,9\n7,4\n6,8\n"),
        ("time_step = 1\ntranspose = true", "5,7,6\n9,4,8\n"),
    ],
)
def test_specimens_without_names_are_counted(read, keys, text):
    assert read(f"{KEYS}\n{keys}", {"y.csv": text}) == {"1": {"y": A}, "2": {"y": B}}


def test_a_gap_is_left_out_and_nothing_is_invented(read):
    curves = read(KEYS, {"y.csv": "time,a,b,c\n0,5,NaN,\n1,,4,\n2,6,8,\n3,1\n"})
    assert curves == {"a": {"y": [(0, 5), (2, 6), (3, 1)]}, "b": {"y": [(1, 4), (2, 8)]}}


def test_an_empty_row_takes_its_turn_among_even_times(read):
    curves = read(f"{KEYS}\ntime_step = 0.5", {"y.csv": "a\n5\n7\n\n6\n"})
    assert curves == {"a": {"y": [(0, 5), (0.5, 7), (1.5, 6)]}}


def test_each_pair_of_columns_has_its_own_times(read):
    curves = read(KEYS, {"y.csv": "t1,y1,t2,y2\n0,5,0.5,9\n1,7,1.5,4\n2,6,,\n"})
    assert curves == {"y1": {"y": A}, "y2": {"y": [(0.5, 9), (1.5, 4)]}}


def test_a_specimen_that_equals_the_time_is_kept(read):
    assert list(read(KEYS, {"y.csv": "time,s1,s2,s3\n0,0,0,0\n1,.2,1,3\n2,.4,2,6\n3,.6,3,9\n"})) == ["s1", "s2", "s3"]


def test_specimens_may_be_named_by_letters_or_initials(read):
    letters = list("rstuvwxyz")
    text = f"x0,{','.join(letters)}\n0{',1' * 9}\n1{',2' * 9}\n"
    assert list(read(KEYS, {"y.csv": text})) == letters
    assert list(read(KEYS, {"y.csv": CLEAN.replace("a,b", "Max,SD")})) == ["Max", "SD"]


def test_specimens_come_in_natural_order(read):
    assert list(read(KEYS, {"y.csv": "time,s10,s2,S1\n0,1,2,3\n"})) == ["S1", "s2", "s10"]


@pytest.mark.parametrize(("y", "z"), [("a,b", "B,A"), ("y_a,y_b", "z_b,z_a"), ("a y,b y", "b z,a z")])
def test_channels_are_matched_by_name(read, y, z):
    curves = read(BOTH, {"y.csv": CLEAN.replace("a,b", y), "z.csv": f"time,{z}\n0.5,20,10\n"})
    assert curves == {"a": {"y": A, "z": [(0.5, 10)]}, "b": {"y": B, "z": [(0.5, 20)]}}


@pytest.mark.parametrize("header", ["time,y_a,z_a,z_b,y_b", ",y,z,,y\ntime,a,a,b,b"])
def test_one_table_may_hold_several_channels(read, header):
    curves = read('files = { y = "y.csv", z = "y.csv" }', {"y.csv": f"{header}\n0,1,2,3,4\n"})
    assert curves == {"a": {"y": [(0, 1)], "z": [(0, 2)]}, "b": {"y": [(0, 4)], "z": [(0, 3)]}}


def test_a_specimen_may_lack_a_channel(read):
    assert read(BOTH, {"y.csv": "time,b\n0,1\n", "z.csv": CLEAN})["a"] == {"y": [], "z": A}


def test_a_file_a_specimen_and_channel(read):
    files = {f"{channel}{n}.csv": f"time,value\n0,{n}{at}\n" for at, channel in enumerate("yz") for n in (1, 2)}
    assert read('files = { y = "y*.csv", z = "z*.csv" }', files) == {
        "1": {"y": [(0, 10)], "z": [(0, 11)]},
        "2": {"y": [(0, 20)], "z": [(0, 21)]},
    }


def test_an_excluded_column_need_not_be_clean(read):
    assert read(f'{KEYS}\nexclude = "B"', {"y.csv": CLEAN.replace("4", "broke")}) == {"a": {"y": A}}


@pytest.mark.parametrize(
    ("keys", "files", "message"),
    [
        (KEYS, {"y2.csv": CLEAN}, "y.csv does not exist. Did you mean `y2.csv`"),
        (KEYS, {"y.csv": "time,a,a,b\n0,1,2,3\n"}, "2 columns named `a`"),
        (KEYS, {"y.csv": "time,a,b\n0,1,2 mm\n1,2,3 mm\n"}, "'2 mm' is not a number"),
        (KEYS, {"y.csv": "time\n0\n1\n"}, "no measurements beside the times"),
        (KEYS, {"y.csv": "time,y,z\n0,1,2\n"}, "a column `y` among others"),
        (KEYS, {"y.csv": "Subject,time,c\n1,0,1\n2,0,2\n"}, "has a column `Subject`"),
        (KEYS, {"y.csv": "Time (s),Time (min),a\n0,0,1\n60,1,2\n"}, "Choose one with `time`"),
        (KEYS, {"y.csv": ",Temp,a,b\n0,300,5,9\n1,310,7,4\n2,320,6,8\n"}, "first column counts the rows"),
        (KEYS, {"y.csv": ",0,0.5,1\n0,5,7,6\n1,9,4,8\n"}, "first column or the header"),
        (KEYS, {"y.csv": "0,1,2\n5,7,6\n3,4,8\n4,1,1\n"}, "does not rise as times do"),
        (KEYS, {"y.csv": "time,a,b\ns,mm,m\n0,1,2\n"}, "`y` is in `m`, but in `mm`"),
        (f'{KEYS}\nexclude = ["aa"]', {"y.csv": CLEAN}, "`exclude` names `aa`.*Did you mean `a`"),
        (f'{KEYS}\nexclude = ["a", "b"]', {"y.csv": CLEAN}, "no specimen left"),
        (BOTH, {"y.csv": CLEAN, "z.csv": CLEAN.replace("b", "c")}, "`c` has no match in `y`.*`b`"),
        (BOTH, {"y.csv": "0,1,2,3\n1,4,5,6\n", "z.csv": "0,1,2\n1,3,4\n"}, "no names to match them by"),
        (BOTH, {"y.csv": "t [s],a\n0,1\n", "z.csv": "t [ms],a\n0,1\n"}, "the time is in `ms`, but in `s`"),
        ('files = { y = "y.csv", z = "y.csv" }', {"y.csv": CLEAN}, "would be both `y` and `z`"),
        ('files = { y = "*.csv" }', dict.fromkeys(["1.csv", "2.csv"], "t,load,slip\n0,1,2\n"), "as others do"),
    ],
)
def test_a_fault_is_named(read, keys, files, message):
    with pytest.raises(InputError, match=message):
        read(keys, files)
