"""Pictures and texts for notebooks, and rollouts from files."""

import io
from dataclasses import fields, is_dataclass

import numpy as np
import pytest
from PIL import Image

import shred_studio as shred
from conftest import ROOT
from shred_learn.evaluation.safety import safety_table

pytestmark = pytest.mark.filterwarnings("ignore::shred_sim.errors.ScenarioWarning")
V1 = ROOT / "tests/released/v1"


@pytest.fixture(scope="module")
def played():
    """With a parameter, a flow, a script, a route and a warning."""
    scenario = shred.set_parameter(shred.load("builtin:crossroads"), "speed", 5, 9)
    scenario = shred.add_agent(
        scenario, name="car", position=(-40, -1.6), speed_mps="$speed", goal={"point": (-1.6, -35)}
    )
    actions = [{"when": {"time_s": time_s}, "speed": {"to_mps": 0}} for time_s in (0.5, 90)]
    scenario = shred.add_agent(scenario, position=(-25, -1.6), speed_mps=4, controller="script", actions=actions)
    scenario = shred.add_flow(scenario, name="in", from_=(60, 1.6), per_hour=3000)
    return scenario, shred.fan_out(scenario, "idm", rollouts=2, seconds=3)


def plain(value):
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value) if field.name != "scenario"}
    if isinstance(value, tuple):
        return [plain(each) for each in value]
    return str(value) if isinstance(value, str) else value


def test_a_file_loads_back_whole(played, tmp_path):
    scenario, r = played
    shred.save_rollouts(r, tmp_path / "r.npz")
    loaded = shred.load_rollouts(tmp_path / "r.npz")
    assert r.flows and r.actions and r.routes and r.remarks and r.scripted.any() and loaded.scenario == scenario
    np.testing.assert_equal(plain(loaded), plain(r))
    with pytest.raises(shred.InputError, match="load_rollouts"):
        shred.load(tmp_path / "r.npz")
    assert shred.score(scenario, loaded) == shred.score(scenario, r) and loaded._repr_png_() == r._repr_png_()


def test_scenarios_and_rollouts_show_as_pictures_and_in_a_line(played):
    scenario, r = played
    pictures = [Image.open(io.BytesIO(each._repr_png_())) for each in played]
    assert pictures[1].tobytes() == shred.draw(scenario, r, size=(800, 600)).tobytes() != pictures[0].tobytes()
    assert repr(scenario) == "<Scenario 'crossroads' on builtin:crossroads · 2 agents · 1 flow · 1 parameter · seed 0>"
    assert repr(r).startswith("<Rollouts: 2 rollouts · idm (baseline)") and len(repr(r)) < 150
    assert {"fan_out", "load_rollouts", "DrivingEnv"} <= set(dir(shred)) and "import_module" not in dir(shred)


def test_a_released_file_is_drawn_and_scored(tmp_path):
    r, stored = shred.load_rollouts(V1 / "rollouts.npz"), np.load(V1 / "rollouts.npz")
    np.testing.assert_array_equal(r.position[:, :, 1:, 0], stored["x"])
    figures = shred.score(r.scenario, r)
    assert figures["realism"]["average_displacement_error"] == pytest.approx(0.8219, abs=1e-4)
    assert figures["vehicle"]["stalled"] is None and "earlier release" in figures["warnings"][0]
    assert r._repr_png_() and not safety_table(r, r.scenario)["collision"].any() and (r.edge_distance < 0).all()
    shred.save_rollouts(r, tmp_path / "again.npz")
    with pytest.warns(shred.ScenarioWarning, match="was not found"):
        moved = shred.load_rollouts(tmp_path / "again.npz")
    assert moved._repr_png_() is None and shred.score(shred.load(V1 / "log-start.yaml"), moved) == figures


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"speed": None}, "lacks the array speed"),
        ({"length": np.zeros(3)}, r"length has the shape \(3,\)"),
        ({"reports": np.array(b"{")}, "not a whole rollout file"),
        ({"version": 2}, "newer"),
    ],
)
def test_a_damaged_file_is_explained(played, tmp_path, change, cause):
    shred.save_rollouts(played[1], tmp_path / "r.npz")
    arrays = dict(np.load(tmp_path / "r.npz")) | change
    np.savez(tmp_path / "bad.npz", **{name: values for name, values in arrays.items() if values is not None})
    with pytest.raises(shred.InputError, match=f"bad.npz: .*{cause}"):
        shred.load_rollouts(tmp_path / "bad.npz")
