import re
from pathlib import Path

import pytest

from iuq_core.errors import InputError
from iuq_pipeline.study.data import Conversion, DataSettings
from iuq_pipeline.study.load import load_study

STUDY = """\
name = "beam"
seed = 0
method = "robust"
confidence = 0.95

[simulator]
python = "model.py:simulate"
time = { start = 0.0, stop = 5.0, points = 5001 }
runs = 2000

[aleatory]
mass = [0.5, 2.0]
rate = { bounds = [1e-8, 1e-2], scale = "log" }

[epistemic]
stiffness = [10.0, 40.0]

[conditions]
Dose = [3.0, 6.0]

[[data]]
name = "subsystem"
files = { y = "y.csv" }

[[data]]
name = "field"
file = "field.csv"
specimen = "Subject"
time = "Time"
channels = ["z1", "z2"]
noise = "constant"

[[requirements]]
name = "overshoot"
channel = "z1"
statistic = "max"
below = 0.2
"""


@pytest.fixture
def load(tmp_path):
    def of(text, overrides=None):
        (tmp_path / "study.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_study(tmp_path / "study.toml", overrides)

    return of


def test_a_full_study(load, tmp_path):
    study = load(STUDY, {"simulator": {"runs": 50}})
    assert study.space.all.names == ("mass", "rate", "stiffness", "Dose")
    assert study.channels_of("simulator") == ("y", "z1", "z2")
    assert study.data[1].path(*study.data[1].file) == tmp_path / "field.csv"
    assert (study.simulator.runs, len(study.simulator.grid)) == (50, 5001)


@pytest.mark.parametrize(
    "text",
    [
        STUDY.encode("utf-8-sig"),
        STUDY.encode("utf-16"),
        STUDY.replace("\n", "\r\n"),
        f"# at 20 °C\n{STUDY}".encode("cp1252"),
        STUDY.replace("robust", "Robust").replace('"log', '"LOG').replace("constant", "Constant").replace("max", "Max"),
        f'kind = "Calibration"\n{STUDY}',
    ],
)
def test_as_people_save_and_type_it(load, text):
    assert load(text).model_dump() == load(STUDY).model_dump()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("confidence", "confidance", r"unknown key `confidance`. Did you mean `confidence`\?$"),
        ("runs =", "run =", r"unknown key `simulator.run`. Did you mean `runs`"),
        ("[aleatory]", "[Aleatory]", r"unknown key `Aleatory`. Did you mean `aleatory`\?$"),
        ("specimen =", "specimens =", r"unknown key `data\[2\].specimens`. Did you mean `specimen`"),
        ('"y.csv"', '{ file = "y.csv", scael = 2 }', r"`data\[1\].files.y.scael`. Did you mean `scale`"),
        ("below = 0.2", "below = 0.2\nseed = 3", "It belongs at the top of the file"),
        ('noise = "constant"', "scale = 2", r"`data\[2\].scale`. It belongs to a channel"),
        ("[0.5, 2.0]", "[2.0, 0.5]", "`aleatory.mass`: the lower bound 2 must be below"),
        ("[0.5, 2.0]", "[0.5]", "`aleatory.mass` needs two bounds"),
        ("[0.5, 2.0]", "0.5", "`aleatory.mass` needs two bounds"),
        ("[0.5, 2.0]", "[0.5, inf]", "`aleatory.mass.bounds.*finite"),
        ("[1e-8,", "[0,", "`aleatory.rate`: a log scale needs bounds above zero"),
        ("stiffness", "mass", "the input `mass` is given 2 times"),
        ('"robust"', '"fast"', "`method` must be 'robust' or 'paper'"),
        ('"beam"', '"my beam"', "only letters, digits and underscores"),
        ('name = "beam"', "", "`name` is missing"),
        ("[[requirements]]", "[requirements]", r"write \[\[requirements\]\]"),
        ('{ y = "y.csv" }', '"y.csv"', "give each channel its file"),
        ('channels = ["z1", "z2"]', "", "`file` needs `channels`"),
        ('time = "Time"', "time = 0", r"toml: `data\[2\].time` must be greater than or equal to 1"),
        ('time = "Time"', "time = 1.5", r"toml: `data\[2\].time` must be"),
        ('time = "Time"', "window = [2, 1]", "`window` must begin"),
        ('time = "Time"', 'conditions = "c.csv"', 'conditions_file = "c.csv"'),
        ('"y.csv"', r'"C:\data\y.csv"', "line 23: not valid TOML(.|\n)*single quotes"),
        ('"beam"', "\u201cbeam\u201d", "curly"),
        ('"beam"', "beam", "Put text in quotation marks"),
        ("name = ", "name =\u00a0", "no-break space"),
        ("0.95", "0,95", "decimal point"),
        ("[0.5,", "[.5,", "digit on both sides"),
        ("seed = 0", "kind = 'asessment'", "Did you mean `assessment`"),
        ("mass = [0.5, 2.0]", "".join(f"a{n} = [0, 1]\n" for n in range(200)), "limit of 200 inputs"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_names_its_key_or_line(load, right, wrong, message):
    with pytest.raises(InputError, match=message):
        load(STUDY.replace(right, wrong, 1))


def test_a_missing_study_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"study\.toml does not exist"):
        load_study(tmp_path / "study.toml")


def test_the_manual_shows_valid_tables_and_every_key(load):
    manual = (Path(__file__).parents[3] / "docs/data.md").read_text()
    examples = re.findall(r"```toml\n(.*?)```", manual, re.S)
    assert len(load(STUDY[: STUDY.index("[[data]]")] + "".join(examples)).data) == len(examples) > 0
    assert [key for key in DataSettings.model_fields | Conversion.model_fields if f"`{key}`" not in manual] == []
