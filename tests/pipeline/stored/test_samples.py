"""What users have stored opens whole in every later release. `add_sample.py` wrote the samples."""

import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from iuq_core.errors import InputError
from iuq_pipeline import load_result, results
from iuq_pipeline.campaign import open_campaign
from iuq_pipeline.study.load import load_study

HERE = Path(__file__).parent


def samples(kind):
    return pytest.mark.parametrize(
        "sample", sorted({f"{kind}_1.zip", *(each.name for each in HERE.glob(f"{kind}_*.zip"))})
    )


@samples("runs")
def test_stored_simulator_runs_are_found_and_read(sample, tmp_path):
    shutil.unpack_archive(HERE / sample, tmp_path)
    expected = dict(np.load(tmp_path / "expected.npz"))
    with open_campaign(load_study(tmp_path / "study.toml"), "simulator", tmp_path / "home") as campaign:
        assert campaign.count_missing(expected["rows"]) == 0
        (batch,) = campaign.read(expected["rows"])
        assert "too heavy" in campaign.errors(expected["rows"])[-1]
    np.testing.assert_array_equal(batch.curves["deflection"], expected["curves"])
    assert np.isfinite(expected["curves"]).sum(axis=1).tolist() == [50, 101, 101, 0]


@samples("result")
def test_a_stored_result_opens_with_its_model(sample, tmp_path):
    shutil.unpack_archive(HERE / sample, tmp_path)
    result = load_result(tmp_path)
    assert {"aleatory_samples", "bounds", "epistemic_points", "retrievals"} <= result.tables.keys()
    assert result.retrievals["specimen"].nunique() == 30
    assert result.summary["epistemic"]["mass"]["best"] == pytest.approx(2.1, abs=0.05)
    assert result.checks and dataclasses.is_dataclass(result.model)


def test_a_result_in_a_later_format_asks_for_an_upgrade(tmp_path):
    shutil.unpack_archive(HERE / "result_1.zip", tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_bytes()) | {"format_version": results.FORMAT_VERSION + 1}
    (tmp_path / "summary.json").write_text(json.dumps(summary))
    with pytest.raises(InputError, match="Upgrade iuq"):
        load_result(tmp_path)
