"""A study of `model.py` through any kind of simulator."""

import csv
import json
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from iuq_core.progress import silent
from iuq_pipeline.campaign import open_campaign
from iuq_pipeline.campaign.design_table import write_design
from iuq_pipeline.step import Context
from iuq_pipeline.steps import training_set
from iuq_pipeline.study.load import load_study
from tests.pipeline.simulators.model import values

KINDS = ("vectorized", "scalar", "executable", "batch", "fmu", "umbridge", "elsewhere")
TIMES = np.linspace(0, 2, 21)
TRUE_K = 0.8
PYTHON = [sys.executable, "-S", "-E"]

STUDY = """
name = "bench"
aleatory = { a = [1.0, 2.0], b = [0.5, 1.5] }
epistemic = { k = [0.0, 2.0] }
data = [{ name = "rig", files = { y = "y.csv", z = "z.csv" } }]
surrogates = { refinement = 0 }

[simulator]
time = { start = 0.0, stop = 2.0, points = 21 }
runs = 40
"""

FUNCTIONS = """
import numpy as np
from model import curves

def one(x, t):
    return dict(zip("yz", curves(x["a"], x["b"], x["k"], t)))

def many(x, t):
    rows = zip(x["a"].tolist(), x["b"].tolist(), x["k"].tolist())
    return dict(zip("yz", np.array([curves(*row, t) for row in rows]).transpose(1, 0, 2)))
"""

SOLVER = """
import sys
from model import curves

deck = dict(line.split(" = ") for line in open("deck.inp"))
times = [step / 40 for step in range(81)]
y, z = curves(float(deck["A"]), float(deck["B"]), float(sys.argv[1]), times)
print("solver 1.0")
with open("out.txt", "w") as file:
    print("time y z", file=file)
    file.writelines(f"{t} {u} {v}\\n" for t, u, v in zip(times, y, z) if u == u)
"""

BATCH_SOLVER = """
from model import curves

with open("out.csv", "w") as file:
    for run, line in enumerate(open("in.csv"), 1):
        for y, z in zip(*curves(*map(float, line.split(",")[:3]), [step / 10 for step in range(21)])):
            print(y, z, run, sep=",", file=file)
"""

UNIT = """
import math
from pythonfmu import Fmi2Causality as Causality, Fmi2Slave, Fmi2Variability as Variability, Real
import model

class Unit(Fmi2Slave):
    def __init__(self, **keywords):
        super().__init__(**keywords)
        self.a = self.b = self.gain = 1.0
        self.y = self.z = self.clock = 0.0
        for name in ("a", "b", "gain"):
            self.register_variable(Real(name, causality=Causality.parameter, variability=Variability.tunable))
        for name in ("y", "z"):
            self.register_variable(Real(name, causality=Causality.output))
        self.register_variable(Real("clock", causality=Causality.local))

    def exit_initialization_mode(self):
        (self.y, last), (self.z, _) = model.curves(self.a, self.b, self.gain, [0.0, 2.0])
        self.end = 1.0001 if math.isnan(last) else math.inf
        self.shift = self.y - self.a

    def do_step(self, time, step):
        if time + step > self.end:
            raise ValueError("the step is too small")
        self.clock = time + step
        self.y, self.z = model.values(self.a, self.b, self.gain, self.clock)
        self.y += self.shift
        return True
"""

SERVER = """
import socket, umbridge
from aiohttp import web
from model import curves

class Model(umbridge.Model):
    get_input_sizes = lambda self, config: [2, 2]
    get_output_sizes = lambda self, config: [21, 21]
    supports_evaluate = lambda self: True
    def __call__(self, x, config):
        return list(curves(*x[0], x[1][0], [step * x[1][1] for step in range(21)]))

listener, run_app = socket.create_server(("127.0.0.1", 0)), web.run_app
print(listener.getsockname()[1], flush=True)
web.run_app = lambda app, port: run_app(app, sock=listener, print=None)
umbridge.serve_models([Model("forward")], max_workers=4)
"""


class Bench(ExitStack):
    """A study's folder and home. `use` picks the simulator, and keywords elsewhere override its settings."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.home, self.log = folder / "my study", folder / "home", folder / "calls"
        self.path, self.simulator = self.folder / "study.toml", {}
        self.folder.mkdir(parents=True)
        self.log.touch()
        self.path.write_text(STUDY)
        rng = np.random.default_rng(0)
        self.specimens = np.column_stack([rng.normal(1.4, 0.1, 30), rng.normal(1, 0.12, 30), np.full(30, TRUE_K)])
        for channel, curves in exact(self.specimens).items():
            table = np.column_stack([TIMES, (curves + rng.normal(0, 0.005, curves.shape)).T])
            header = ",".join(["time", *(f"s{number}" for number in range(len(curves)))])
            np.savetxt(self.folder / f"{channel}.csv", table, delimiter=",", header=header, comments="")

    def use(self, kind, fault=None, edge=1.8, seconds=0.0, **settings):
        constants = f"FAULT, EDGE, LOG, SECONDS = {fault!r}, {edge}, {str(self.log)!r}, {seconds}\n"
        self.write("model.py", Path(__file__).with_name("model.py").read_text() + constants)
        self.simulator = settings  # which a design for runs made elsewhere needs
        self.simulator = getattr(self, f"_{kind}")() | ({} if kind == "elsewhere" else {"workers": 1}) | settings
        return self

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text)

    def study(self, **settings):
        return load_study(self.path, {"simulator": self.simulator | settings})

    def save(self, **settings):
        """Put the simulator in the study file, for a command to read."""
        lines = [f"{key} = {as_toml(value)}" for key, value in (self.simulator | settings).items()]
        kept = [line for line in STUDY.splitlines() if line.partition(" ")[0] not in self.simulator | settings]
        self.path.write_text("\n".join([*kept, *lines]))
        return self.path

    def campaign(self, **settings):
        return open_campaign(self.study(**settings), "simulator", self.home)

    def train(self, **settings):
        """Run the `training_set` step. Give its design, its rows in the model's units, and their curves."""
        self.context = Context(self.study(**settings), self.home, silent)
        self.result = training_set.compute(self.context)
        design = self.result.designs["simulator"]
        with self.campaign(**settings) as campaign:
            return design, campaign.box.from_unit(design.rows), gathered(campaign.read(design.rows))

    def check(self):
        return training_set.record(self.context, self.result).checks[0]

    def calls(self):
        return self.log.read_text().splitlines()

    def _vectorized(self):
        self.write("functions.py", FUNCTIONS)
        return {"python": "functions.py:many"}

    def _scalar(self):
        return self._vectorized() | {"python": "functions.py:one", "vectorized": False}

    def _executable(self):
        self.write("solver.py", SOLVER)
        self.write("deck.j2", "A = {{ a }}\nB = {{ '%.17g' % b }}\n")
        return {
            "command": [*PYTHON, "solver.py", "{{ k }}"],
            "templates": {"deck.inp": "deck.j2"},
            "outputs": {name: {"file": "out.txt", "column": name, "time": "time"} for name in "yz"},
        }

    def _batch(self):
        self.write("solver.py", BATCH_SOLVER)
        return {
            "command": [*PYTHON, "solver.py"],
            "batch": 16,
            "input_files": {"in.csv": ["a", "b", "k", 42]},
            "outputs": {name: {"file": "out.csv", "column": number, "run": 3} for number, name in enumerate("yz", 1)},
        }

    def _fmu(self):
        self.write("unit.py", UNIT)
        build = [sys.executable, "-m", "pythonfmu", "build", "-f", "unit.py", "model.py"]
        subprocess.run(build, cwd=self.folder, check=True, capture_output=True)
        return {"fmu": "Unit.fmu", "variables": {"k": "gain"}}

    def _umbridge(self):
        self.write("server.py", SERVER)
        command = [sys.executable, "server.py"]
        self.server = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.enter_context(self.server)
        self.callback(self.server.kill)
        return {
            "umbridge": f"http://127.0.0.1:{int(self.server.stdout.readline())}",
            "input_vectors": [["a", "b"], ["k", 0.1]],
            "output_vectors": ["y", "z"],
        }

    def _elsewhere(self):
        """Write the design, and make its runs as someone else would."""
        outputs = {name: {"file": "runs/{{ '%03d' % run }}.csv", "column": name, "time": "t"} for name in "yz"}
        settings = {"elsewhere": "design.csv", "outputs": outputs}
        write_design(self.study(**settings), "simulator", self.folder / "design.csv")
        model = {}
        exec((self.folder / "model.py").read_text(), model)
        shutil.rmtree(self.folder / "runs", ignore_errors=True)
        for row in csv.DictReader((self.folder / "design.csv").read_text().splitlines()):
            try:
                lines = zip(TIMES, *model["curves"](*(float(row[name]) for name in "abk"), TIMES), strict=True)
                text = "t,y,z\n" + "".join(f"{t},{y},{z}\n" for t, y, z in lines)
            except ValueError as error:
                text = f"{error}\n"
            self.write(f"runs/{int(row['run']):03}.csv", text)
        return settings


def exact(rows, times=TIMES):
    both = np.array([[values(*row, t) for t in times] for row in rows])
    return {"y": both[..., 0], "z": both[..., 1]}


def gathered(batches):
    batches = list(batches)
    return {channel: np.concatenate([batch.curves[channel] for batch in batches]) for channel in batches[0].curves}


def assert_exact(rows, curves, where=slice(None), times=TIMES):
    for channel, expected in exact(rows[where], times).items():
        np.testing.assert_allclose(curves[channel][where], expected, rtol=1e-6, atol=1e-9)


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {as_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value)
