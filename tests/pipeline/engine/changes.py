"""A change to each setting of a calibration study, with the first steps that depend on it.

A new setting fails `test_every_setting_has_a_change` until it has a line here.
"""

from dataclasses import dataclass, field

DATA, RUNS = ("dataset",), ("training_set",)
STATISTIC = ("sensitivity", "failure_probability")

WIDE = {"name": "load_test", "files": {"deflection": "deflection.csv"}}
LONG = {"name": "load_test", "file": "deflection.csv", "channels": ["deflection"]}
REQUIREMENT = {"name": "clearance", "channel": "deflection", "statistic": "max", "below": 15.0}
PYTHON = {"python": "model.py:simulate", "time": {"stop": 0.5, "points": 101}}

PAPER = {"method": "paper"}
RIVALS = {"rivals.a.prior": 1.0, "rivals.b.prior": 1.0}
WITH_CONDITION = {"conditions.load.bounds": [1, 2]}
WITH_DESIGN = WITH_CONDITION | {"conditions.gap.bounds": [1, 2], "design.variables": "load"}
ON_SLURM = {"simulator.cluster.queue": "slurm"}
TWO_SIMULATORS = {
    "simulator": None,
    "simulators": {"a": PYTHON, "b": PYTHON},
    "data": [WIDE | {"simulator": "a"}, WIDE | {"name": "second", "simulator": "b"}],
}
KINDS = {
    "python": {},
    "command": {"command": ["./solver"], "input_files": {"in": ["mass"]}, "outputs": {"deflection": {"column": 2}}},
    "fmu": {"fmu": "solver"},
    "umbridge": {"umbridge": "http://127.0.0.1:1", "input_vectors": ["mass"], "output_vectors": ["deflection"]},
    "elsewhere": {"elsewhere": "solver", "outputs": {"deflection": "solver"}},
}
READING = {"sheet": "two", "range": "B2:F9", "variable": "curves", "header": False, "decimal": ",", "transpose": True}
CONVERSION = {"relative": "ratio", "scale": 2.0, "offset": 1.0}
FILES = ("solver", "other")
"""What the changes name beside the starter's own files."""


@dataclass(frozen=True)
class Change:
    setting: str
    """The class of the table, and the key."""
    overrides: dict
    first: tuple[str, ...]
    base: dict = field(default_factory=dict)
    """Overrides of the starter that hold both before and after."""


def keys(table, prefix, first, values, base=None):
    return [Change(f"{table}.{key}", {prefix + key: value}, first, base or {}) for key, value in values.items()]


def simulator(kind, first, **values):
    base = {"simulator": {"python": None} | KINDS[kind]} if kind != "python" else {}
    return keys("SimulatorSettings", "simulator.", first, values, base)


def in_data(table, before, changed, values, first=DATA):
    """`changed` puts a key and its value into the `[[data]]` table."""
    return [
        Change(f"{table}.{key}", {"data": [before | changed({key: value})]}, first, {"data": [before]})
        for key, value in values.items()
    ]


def requirement(first, base=None, **values):
    limit = REQUIREMENT | ({"below": None} if "above" in values else {})
    return [
        Change(f"RequirementSettings.{key}", {"requirements": [limit | {key: value}]}, first, base or {})
        for key, value in values.items()
    ]


CHANGES = [
    *keys("CalibrationStudy", "", (), {"schedule": "0 0 * * *", "kind": "calibration"}),
    *keys("CalibrationStudy", "", ("report",), {"name": "other"}),
    *keys("CalibrationStudy", "", RUNS, {"seed": 1, "aleatory": {"more": [0, 1]}, "epistemic": {"more": [0, 1]}}),
    *keys("CalibrationStudy", "", DATA + RUNS, {"method": "paper", "conditions": {"load": [0, 1]}}),
    *keys("CalibrationStudy", "", ("ssae_features",), {"device": "cuda"}),
    *keys("CalibrationStudy", "", ("plausibility_grid",), {"confidence": 0.9}),
    *keys("InputSettings", "conditions.load.", DATA + RUNS, {"bounds": [1, 3], "scale": "log"}, WITH_CONDITION),
    *keys("FeatureSettings", "features.", ("ssae_features",), {"kind": "linear"}),
    *keys(
        "AutoencoderSettings",
        "features.channels.deflection.",
        ("ssae_features",),
        {"size": 3, "sparsity_target": 0.1, "sparsity_weight": 0.1, "l2_weight": 0.1},
        {"features.channels.deflection.size": 4},
    ),
    *keys("SurrogateSettings", "surrogates.", RUNS, {"refinement": 0.1}),
    *keys("SurrogateSettings", "surrogates.", ("surrogates",), {"uncertainty": "dropout"}),
    *keys("DiscrepancySettings", "discrepancy.", ("discrepancy_nets",), {"uncertainty": "dropout"}),
    *keys("RivalSettings", "rivals.b.", ("rival_weights",), {"prior": 2.0}, RIVALS),
    *keys("RivalSettings", "rivals.b.", ("b__training_set",), {"simulator": {"runs": 99}}, RIVALS),
    *keys(
        "RivalSettings", "rivals.b.", ("b__training_set",), {"simulators": {"a": {"runs": 99}}}, RIVALS | TWO_SIMULATORS
    ),
    *keys("PlausibilitySettings", "plausibility.", ("refined_surrogates",), {"least_model_error": 0.1}),
    *keys("PlausibilitySettings", "plausibility.", ("plausibility_grid",), {"points": 3}),
    *keys("PlausibilitySettings", "plausibility.", ("plausibility_grid",), {"grid": [8, 8]}, PAPER),
    *keys("RetrievalSettings", "retrieval.", ("retrievals",), {"population": 10, "generations": 3}),
    *keys("DistributionSettings", "distribution.", ("sn_fits",), {"degree": 2}),
    *keys("PropagationSettings", "propagation.", ("propagation_bounds",), {"samples": 500}),
    *requirement(STATISTIC, name="gap", statistic="rms", window=[0, 0.1]),
    *requirement(STATISTIC, WITH_CONDITION, conditions={"load": 1.5}),
    *requirement(("failure_probability",), below=14.0),
    *requirement(("failure_probability",), above=1.0),
    *keys("DesignSettings", "design.", ("best_design",), {"variables": "gap", "runs": 99}, WITH_DESIGN),
    *requirement(STATISTIC, TWO_SIMULATORS, simulator="b"),
    *requirement(RUNS, channel="force"),
    # The simulator
    *keys("TimeSettings", "simulator.time.", DATA + RUNS, {"start": -1, "stop": 1, "points": 51}),
    *keys("TimeSettings", "simulator.time.", DATA + RUNS, {"scale": "log"}, {"simulator.time.start": 0.01}),
    Change("TimeSettings.values", {"simulator.time": [0, 2]}, DATA + RUNS, {"simulator.time": [0, 1]}),
    *simulator("python", (), workers=3, cluster="local"),
    *keys("ClusterSettings", "simulator.cluster.", (), {"address": "tcp://127.0.0.1:1"}),
    *keys("ClusterSettings", "simulator.cluster.", (), {"queue": "pbs", "jobs": 2, "options": {"cores": 2}}, ON_SLURM),
    *simulator("python", RUNS, python="model.py:other", runs=500, files=["other"], version="2", vectorized=False),
    *simulator("python", RUNS, timeout=9.0, retries=1, batch=5, environment={"MESH": "fine"}),
    *simulator("command", RUNS, command=["./solver", "-x"], stdin="in", templates={"deck": "other"}, first_run=0),
    *simulator("command", RUNS, input_files={"in": ["damping"]}),
    *simulator("command", (), keep_megabytes=9.0),
    *keys(
        "OutputSettings",
        "simulator.outputs.deflection.",
        RUNS,
        {"file": "out", "column": 3, "time": 1, "time_file": "t", "run": 4}
        | {"variable": "curves", "after": "#", "before": "#", "scale": 2.0},
        {"simulator": {"python": None} | KINDS["command"]},
    ),
    *simulator("fmu", RUNS, fmu="other", variables={"mass": "m"}, start_values={"g": 9.8}, step=0.001),
    *simulator("umbridge", RUNS, umbridge="http://127.0.0.1:2", model="fine", config={"level": 2}),
    *simulator("umbridge", RUNS, input_vectors=["damping"], output_vectors=["force", "deflection"]),
    *simulator("elsewhere", RUNS, elsewhere="other"),
    # The data
    *in_data("DataSettings", LONG, dict, READING | {"name": "second", "file": "other", "specimen": "id", "time": 2}),
    *in_data("DataSettings", LONG, dict, {"time_step": 0.1, "time_scale": 2.0, "time_offset": 1.0, "window": [0, 1]}),
    *in_data("DataSettings", LONG, dict, {"where": {"rig": "a"}, "exclude": "mount_01", "missing": -9}),
    *in_data("DataSettings", LONG, dict, {"conditions": {"load": 1.0}, "noise": "constant"}),
    *in_data("DataSettings", LONG, dict, {"channels": ["force"]}, DATA + RUNS),
    *in_data("DataSettings", WIDE, dict, {"files": {"force": "deflection.csv"}}, DATA + RUNS),
    Change(
        "DataSettings.simulator",
        {"data": [WIDE | {"simulator": "b"}, WIDE | {"name": "second", "simulator": "a"}]},
        DATA,
        TWO_SIMULATORS,
    ),
    *in_data(
        "ChannelSettings",
        LONG,
        lambda change: {"channels": {"deflection": change}},
        CONVERSION | {"column": 2, "where": {"rig": "a"}},
    ),
    *in_data(
        "WideSettings",
        WIDE,
        lambda change: {"files": {"deflection": {"file": "deflection.csv"} | change}},
        READING | CONVERSION | {"file": "other"},
    ),
    *in_data(
        "ConditionsFileSettings",
        WIDE | {"conditions_file": "solver"},
        lambda change: {"conditions_file": {"file": "solver"} | change},
        READING | {"file": "other", "specimen": "id"},
    ),
]


def dependants(plan, first):
    """These steps, and all that follow from them."""
    return {name for name in plan.recipes if {step.name for step in plan.lineage(name)} & set(first)}
