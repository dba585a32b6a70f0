import numpy as np
import pytest

from iuq_core.errors import InputError
from iuq_pipeline.readers import data_files, read_dataset

KEYS = 'file = "l.csv"\nspecimen = "Subject"\ntime = "Time"\nchannels = ["y", "z"]'
BRIEF = 'file = "l.csv"\nchannels = ["y", "z"]'
PATTERN = 'file = "data/*.csv"\nchannels = ["y"]'
CLEAN = "Subject,Time,y,z\nab,0,1,2\nab,1,3,\ncd,0.5,5,6\n"
CURVES = {"ab": {"y": [(0, 1), (1, 3)], "z": [(0, 2)]}, "cd": {"y": [(0.5, 5)], "z": [(0.5, 6)]}}
DOSE = "[conditions]\nDose = [3, 6]"


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        (KEYS, CLEAN),
        (BRIEF, CLEAN),
        (KEYS, "Z,Y,TIME,subject\n6,5,0.5,cd\n,3,1,ab\n2,1,0,ab\n"),
        (KEYS, "Subject,Time,y,z\nab,0,1,2\n,1,3,\ncd,0.5,5,6\n"),
        (KEYS, "Subject,Time,y,z\nab,0,1,2\nAB ,1,3,\nab,2,,\ncd,0.5,5,6\n"),
        (KEYS, "Subject,Time,y,z\nab,0,1,\nab,1,3,\nab,0,,2\ncd,0.5,5,6\n"),
        (KEYS, "Subject,Time,y,z\nMean,0,1,1\nMean,1,2,2\n" + CLEAN.partition("\n")[2]),
        (f'{KEYS}\nexclude = ["ef"]', CLEAN + "ef,0,broken,1\n"),
        (f"{KEYS}\nmissing = -999", CLEAN.replace("3,", "3,-999")),
        (f"{KEYS}\nwhere = {{ rig = 1 }}", "Subject,Time,y,z,rig\nab,0,1,2,1\nab,1,3,,1\nab,1,x,9,2\ncd,0.5,5,6,1\n"),
        ('file = "l.csv"\nspecimen = 1\ntime = 2\nchannels = { z = 4, y = 3 }', CLEAN.partition("\n")[2]),
        (
            'file = "l.csv"\nchannels.y = { column = "value", where = { what = "y" } }\n'
            'channels.z = { column = "value", where = { what = "z" } }',
            "id,t,what,value\nab,0,y,1\nab,0,z,2\nab,1,y,3\ncd,0.5,z,6\ncd,0.5,y,5\n",
        ),
        (BRIEF, "ab,,,,cd,,\nTime,y,z,,Time,z,y\n0,1,2,,0.5,6,5\n1,3,,,,,\n"),
        (BRIEF, ",ab,,cd,\nTime,y,z,y,z\n0,1,2,,\n0.5,,,5,6\n1,3,,,\n"),
    ],
)
def test_every_arrangement_gives_the_same_curves(read, keys, text):
    assert read(keys, {"l.csv": text}) == CURVES


def test_names_that_differ_in_case_and_share_a_time_are_two_specimens(read):
    assert list(read(KEYS, {"l.csv": "Subject,Time,y,z\na,0,1,2\nA,0,3,4\n"})) == ["A", "a"]


def test_several_columns_may_name_the_specimen(read):
    keys = 'file = "l.csv"\nspecimen = ["lot", "no"]\nchannels = "y"'
    assert list(read(keys, {"l.csv": "lot,no,time,y\nA,1,0,1\nA,2,0,2\nB,1,0,3\n"})) == ["A/1", "A/2", "B/1"]


def test_each_channel_may_have_its_own_column_of_times(read):
    assert read(BRIEF, {"l.csv": "time,y,time,z\n0,1,0.5,2\n"}) == {"l": {"y": [(0, 1)], "z": [(0.5, 2)]}}


def test_log_spaced_curves_of_480_and_513_samples_keep_their_own_times(read):
    times = {"a": np.geomspace(1e-6, 10, 480), "b": np.geomspace(1e-5, 9, 513)}
    rows = "".join(f"{name},{t!r},{2 * t!r},0\n" for name, own in times.items() for t in own.tolist())
    grid = '{ start = 1e-6, stop = 10, points = 200, scale = "log" }'
    curves = read(KEYS, {"l.csv": "Subject,Time,y,z\n" + rows}, grid=grid)
    for name, own in times.items():
        assert np.array_equal(curves[name]["y"], np.column_stack([own, 2 * own]))


def test_a_pattern_gives_a_specimen_a_file(read):
    files = {"data/t10.csv": "time,y\n0,1\n", "data/T2.CSV": "y;Time\n2,5;1\n", "data/t1.csv": "3,4\n5,6\n"}
    files |= {"data/._t1.csv": "junk", "data/~$t1.csv": "junk", "data/notes.txt": "junk"}
    assert read(PATTERN, files) == {"t1": {"y": [(3, 4), (5, 6)]}, "T2": {"y": [(1, 2.5)]}, "t10": {"y": [(0, 1)]}}


def test_folders_name_specimens_whose_files_have_one_name(read):
    files = dict.fromkeys(["runs/a/out.csv", "runs/b/out.csv"], "time,y\n0,1\n")
    assert list(read('file = "runs/**/out.csv"\nchannels = ["y"]', files)) == ["a/out", "b/out"]


def test_long_tables_of_two_files_do_not_merge_their_specimens(read):
    files = {"data/p.csv": CLEAN, "data/q.csv": CLEAN}
    assert list(read(PATTERN, files)) == ["p ab", "p cd", "q ab", "q cd"]


def test_an_excluded_file_is_not_read(read):
    assert list(read(f'{PATTERN}\nexclude = "b.csv"', {"data/a.csv": "t,y\n0,1\n", "data/b.csv": ""})) == ["a"]


def test_the_list_of_files_follows_the_folder(study_with, folder):
    study = study_with(f'{PATTERN}\nconditions_file = "data/doses.csv"', {"data/a.csv": "", "data/doses.csv": ""})
    (folder / "data/b.csv").touch()
    assert [path.name for path in data_files(study)] == ["a.csv", "b.csv", "doses.csv"]


@pytest.mark.parametrize(
    ("keys", "files", "doses"),
    [
        (KEYS, {"l.csv": "Subject,Time,y,z,dose (mg)\ncd,0,1,2,5\nab,0,1,2,\nab,1,1,2,4\n"}, [4, 5]),
        (
            f'{BRIEF}\nconditions = {{ Dose = "mg" }}',
            {"l.csv": "id,t,y,z,mg\n2,0,1,2,5\n1,0,1,2,4\n1,1,1,2,4\n"},
            [4, 5],
        ),
        (f"{KEYS}\nconditions = {{ Dose = 3 }}", {"l.csv": CLEAN}, [3, 3]),
        (f'{KEYS}\nconditions_file = "c.csv"', {"l.csv": CLEAN, "c.csv": "Dose;who\n5,5;CD\n9;x\n4;ab\n"}, [4, 5.5]),
        (
            'files = { y = "y.csv" }\nconditions_file = "c.csv"',
            {"y.csv": "time,b,a\n0,1,2\n", "c.csv": ",name,Dose\n0,a,4\n1,b,5\n"},
            [4, 5],
        ),
        (
            'file = "run_*.csv"\nchannels = ["y"]\nconditions_file = "c.csv"',
            {"run_01.csv": "t,y\n0,1\n", "run_02.csv": "t,y\n0,1\n", "c.csv": "run,Dose\n2,5\n1,4\n"},
            [4, 5],
        ),
        (
            'files = { y = "y.csv" }\nconditions_file = { file = "c.csv", transpose = true }',
            {"y.csv": "time,b,a\n0,1,2\n", "c.csv": "specimen,b,a\nDose,5,4\n"},
            [4, 5],
        ),
    ],
)
def test_conditions_are_matched_to_specimens_by_name(study_with, keys, files, doses):
    [experiment] = read_dataset(study_with(keys, files, tables=DOSE)).experiments
    assert experiment.conditions.tolist() == [[dose] for dose in doses]


@pytest.mark.parametrize(
    ("keys", "files", "message"),
    [
        (KEYS, {"l.csv": CLEAN}, "`Dose` is not given for any specimen"),
        (KEYS, {"l.csv": "Subject,Time,y,z,Dose\na,0,1,2,4\nb,0,1,2,\n"}, "not given for `b`"),
        (KEYS, {"l.csv": "Subject,Time,y,z,Dose\na,0,1,2,4\na,1,1,2,5\n"}, "line 3.*5 differs from the 4 on line 2"),
        (KEYS, {"l.csv": "Subject,Time,y,z,Dose\na,0,1,2,400\n"}, "`a` has Dose = 400, outside `conditions.Dose`"),
        (f"{KEYS}\nconditions = {{ Dosis = 4 }}", {"l.csv": CLEAN}, "Did you mean `Dose`"),
        (f'{KEYS}\nconditions_file = "c.csv"', {"l.csv": CLEAN, "c.csv": "id,Dose\nab,4\n"}, "no row for .*`cd`"),
        (f'{KEYS}\nconditions_file = "c.csv"', {"l.csv": CLEAN, "c.csv": "Dose\n4\n5\n"}, "needs a column of"),
        (
            f'{KEYS}\nconditions_file = "c.csv"',
            {"l.csv": CLEAN, "c.csv": "id,Dose\nab,4\nab,5\ncd,5\n"},
            "line 3: the specimen `ab` has more than one row",
        ),
        (
            f'{KEYS}\nconditions_file = "c.csv"',
            {"l.csv": "Subject,Time,y,z,Dose\na,0,1,2,4\n", "c.csv": "id,Dose\na,5\n"},
            "5 differs from the 4 in the data",
        ),
        (
            'files = { y = "y.csv" }\nconditions_file = "c.csv"',
            {"y.csv": "time,1,2\n0,1,2\n", "c.csv": "order,panel,Dose\n1,2,4\n2,1,5\n"},
            "names could be in `order`, `panel`",
        ),
    ],
)
def test_a_faulty_condition_is_named(read, keys, files, message):
    with pytest.raises(InputError, match=message):
        read(keys, files, tables=DOSE)


@pytest.mark.parametrize(
    ("keys", "files", "message"),
    [
        (KEYS, {"l.csv": CLEAN.replace("Subject", "Subj")}, "no column `Subject`. Did you mean `Subj`"),
        (KEYS, {"l.csv": CLEAN.replace(",z", ",w")}, "no column `z`.*another name"),
        (KEYS, {"l.csv": CLEAN + ",1,7,8\n"}, "line 5, column `Subject`: the specimen is not named"),
        (KEYS, {"l.csv": "Subject,Time,y,y,z\na,0,1,2,3\n"}, "`y` could be any of the columns"),
        (f'{KEYS}\nwhere = {{ Subject = "abc" }}', {"l.csv": CLEAN}, "no row has `abc`.*Did you mean `ab`"),
        (BRIEF, {"l.csv": "panel,t,y,z\n1,0,1,2\n2,0,1,2\n"}, "seems to hold several specimens"),
        (BRIEF, {"l.csv": "p,q,y,z\n1,0,1,2\n"}, "say with `time`"),
        (BRIEF, {"l.csv": "Time (s),Time (h),y,z\n1,0,1,2\n"}, "times could be any of"),
        (BRIEF, {"l.csv": "y,Time (s),z,Time (h)\n1,0,1,2\n"}, "times could be any of"),
        (PATTERN, {}, "No file matches"),
        (PATTERN, {"data/a.csv": "t,y\ns,mg\n0,1\n", "data/b.csv": "t,y\ns,g\n0,1\n"}, "b.csv.*`g`, but in `mg`"),
    ],
)
def test_a_fault_is_named(read, keys, files, message):
    with pytest.raises(InputError, match=message):
        read(keys, files)
