import json
import xml.etree.ElementTree as ET
from dataclasses import replace
from pathlib import Path

import imageio.v2 as imageio
import numpy as np
import pytest
from PIL import Image

from builders import NOWHERE, agent, mirrored, straight_road, waymo_record
from conftest import ROOT, python
from shred_learn.rollout.fanout import episode, fan_out, play
from shred_learn.rollout.policy_handle import open_policy
from shred_sim.scenario.model import Goal, Goals, Scenario
from shred_sim.scenario.sources import open_scenario
from shred_sim.scene.formats import tfrecord
from shred_sim.scene.formats.waymo_messages import message
from shred_studio.render.theme import THEMES


def test_the_main_job_on_a_real_scene(cli, waymo, tmp_path):
    outputs = [part for ending in ("png", "mp4", "npz") for part in ("-o", tmp_path / f"f.{ending}")]
    assert cli("rollout", waymo, *outputs, "--size", "641x480")[0] == 0
    f = np.load(tmp_path / "f.npz")
    assert f["x"].shape == f["valid"].shape == (32, 50, 80) and f["x"].dtype == np.float64
    assert f["object_id"].dtype == np.int64 and 2406 in f["object_id"] and f["length"].shape == (32, 50)
    assert (str(f["policy"]), int(f["seed"])) == ("bundled policy", 0) and "motion_data_one" in str(f["scenario"])
    xy = np.stack([np.concatenate([f[f"start_{axis}"][..., None], f[axis]], axis=2) for axis in "xy"], axis=-1)
    assert np.abs(np.diff(xy, 2, axis=2)).max() < 0.3  # no jumps
    for kind in (1, 2, 3):
        ends = xy[:, f["type"] == kind, -1]
        assert (
            len(np.unique(ends, axis=0)) == 32 and np.linalg.norm(ends - xy[:, f["type"] == kind, 0], axis=-1).max() > 4
        )
    picture = np.asarray(Image.open(tmp_path / "f.png")).astype(int)[110:-60]
    assert all(
        (np.abs(picture - colour).sum(axis=-1) < 60).any() for colour in (*THEMES["dark"].types[:3], THEMES["dark"].ink)
    )
    frames = imageio.mimread(tmp_path / "f.mp4", memtest=False)
    assert (
        len(frames) == 3 * 80 + 1
        and frames[0].shape == (480, 640, 3)
        and np.abs(frames[0].astype(int) - frames[-1]).max() > 100
    )


def test_the_logs_future_changes_nothing_unless_logged_goals_are_asked_for(waymo, tmp_path):
    record = type(message("Scenario")).FromString(tfrecord.read_record(Path(waymo), 0))
    record.scenario_id = "another name"
    for track in record.tracks:
        for step, state in enumerate(track.states[11:]):
            state.center_x, state.center_z, state.length, state.velocity_x, state.valid = (
                state.center_x + 30,
                3,
                9,
                1,
                step % 3 > 0,
            )
    for frame in record.dynamic_map_states[11:]:
        frame.lane_states.add(lane=next(f.id for f in record.map_features if f.HasField("lane")), state=4)
        for light in frame.lane_states:
            light.state, light.stop_point.x = 4, 0
    (tmp_path / "altered").write_bytes(tfrecord.frame(record.SerializeToString()))
    real, altered = open_scenario(waymo), open_scenario(tmp_path / "altered")
    np.testing.assert_array_equal(fan_out(real, rollouts=4).position, fan_out(altered, rollouts=4).position)
    told = [fan_out(replace(scenario, goals=Goals.LOG), rollouts=1) for scenario in (real, altered)]
    assert (told[0].position != told[1].position).any() and "logged goals" in told[0].caption


def test_a_json_scenes_goal_and_expert_fields_change_nothing(shared, tmp_path):
    source = shared("data/gpudrive/test.json")
    scene = json.loads(source.read_bytes())
    for item in scene["objects"]:
        item["goalPosition"], item["mark_as_expert"] = {"x": 0, "y": 0, "z": 0}, True
        item["position"][11:] = item["position"][:10:-1]
    (tmp_path / "other.json").write_text(json.dumps(scene))
    first, second = (fan_out(open_scenario(path), rollouts=2).position for path in (source, tmp_path / "other.json"))
    np.testing.assert_array_equal(first, second)


def test_a_log_start_keeps_speeds_and_tells_parked_cars_from_waiting_ones(tmp_path):
    (tmp_path / "log").write_bytes(waymo_record(cars=((-100, -1.75, 0), (-60, -9, 0), (100, -1.75, 33))))
    r = fan_out(open_scenario(tmp_path / "log"), rollouts=8)
    assert r.object_id.tolist() == [7, 8, 9] and r.has_goal[0].tolist() == [True, False, True]
    assert r.speed[:, 2, 1] == pytest.approx(33, abs=0.2) and r.position[..., 2] == pytest.approx(0.8)
    assert r.valid[:, :2].all() and r.position[:, 2, -1, 0].min() > 230  # past the exit it carries on, for WOSAC


def test_the_log_baseline_replays_the_log_and_says_so(tmp_path):
    (tmp_path / "log").write_bytes(waymo_record())
    r = fan_out(open_scenario(tmp_path / "log"), "log", rollouts=1)
    assert (
        r.position[0, 0, :, 0] == pytest.approx(-52 + 0.8 * np.arange(81), abs=1e-3) and "log (baseline)" in r.caption
    )


def test_a_fan_out_shares_its_start_unless_asked_and_a_rollout_ignores_its_batch():
    scenario = open_scenario("builtin:roundabout")
    same, varied = fan_out(scenario, rollouts=3, seconds=2), fan_out(scenario, rollouts=3, seconds=2, vary_start=True)
    for name in ("position", "speed"):
        assert (getattr(same, name)[0, :, 0] == getattr(same, name)[2, :, 0]).all()
    assert (varied.position[0, :, 0] != varied.position[2, :, 0]).any()
    np.testing.assert_allclose(
        play(scenario, open_policy(), [episode(0, 2)], 20).position[0], same.position[2], atol=1e-3
    )
    assert (fan_out(replace(scenario, seed=1), rollouts=1, seconds=2).position[0] != same.position[0]).any()


def test_left_hand_traffic_is_the_mirror_image_of_right_hand():
    def futures(scene, side):
        car = agent(-100, -1.75 * side, 5 * side, 8, name="car", goal=Goal.at(-30, -5.25 * side))
        return fan_out(Scenario(map=NOWHERE, agents=(car,)), rollouts=2, scene=scene)

    right, left = futures(straight_road(), 1), futures(mirrored(straight_road()), -1)
    np.testing.assert_allclose(left.position * (1, -1, 1), right.position, atol=1e-3)
    np.testing.assert_allclose(-left.heading, right.heading, atol=1e-4)


@pytest.mark.parametrize("path", sorted((ROOT / "scenarios").glob("*.yaml")), ids=lambda path: path.stem)
def test_every_example_places_its_agents_and_can_reach_its_goals(path):
    r = fan_out(open_scenario(path), rollouts=1, seconds=0)
    assert r.warnings == [] and not r.events.any()


def test_users_text_stays_text_in_an_svg_and_a_gif_loops(cli, tmp_path):
    (tmp_path / "a é.yaml").write_text('map: builtin:t-junction\nname: "</desc><script>&"\n', "utf-8")
    outputs = ["-o", tmp_path / "a.svg", "-o", tmp_path / "-b.GIF"]
    assert (
        cli(
            "rollout",
            tmp_path / "a é.yaml",
            *outputs,
            "--seconds",
            1,
            "--fps",
            10,
            "--size",
            "320x240",
            "--agents",
            "3,1,1",
        )[0]
        == 0
    )
    root = ET.parse(tmp_path / "a.svg").getroot()
    assert "</desc><script>&" in root[0].text and not root.findall(".//{*}script")
    with Image.open(tmp_path / "-b.GIF") as gif:
        assert (gif.n_frames, gif.info["duration"], gif.info["loop"]) == (11, 100, 0)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["-b.GIF", "a é.yaml", "a.svg"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("rollout builtin:crossroads -o f.bmp", "cannot tell the format"),
        ("rollout builtin:crosroads -o f.png", "did you mean crossroads"),
        ("rollout builtin:crossroads -o f.png --start log", "no log"),
        ("rollout builtin:crossroads -o f.png --agents 3", "three whole numbers"),
        ("rollout builtin:crossroads -o f.png --agents 9999,0,0", "limit"),
        ("rollout builtin:crossroads -o f.png --policy nothing", "no such policy"),
        ("rollout builtin:crossroads -o f.png --policy pyproject.toml", "not a whole policy"),
        ("rollout builtin:crossroads -o f.png --rollouts x", "--rollouts"),
        ("rollout builtin:crossroads", "-o"),
        ("info absent.json", "No such file"),
        ("info README.md", "not a Waymo"),
        ("rolout", "did you mean 'rollout'"),
        ("builtin:crossroads", "no display"),
    ],
)
def test_bad_input_gets_one_line(cli, arguments, cause, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.delenv("DISPLAY", raising=False)
    code, output, error = cli(*arguments.split())
    assert code != 0 and output == "" and error.count("\n") == 1 and cause in error


def test_the_window_loads_no_torch_or_taichi_and_training_no_gui():
    probe = "import sys, {}; print([name for name in {} if name in sys.modules])"
    assert python(probe.format("shred_studio.cli, shred_studio.window.app", ("torch", "taichi"))).strip() == "[]"
    assert (
        python(probe.format("shred_studio.cli, shred_learn.training.run", ("dearpygui", "aggdraw", "imageio"))).strip()
        == "[]"
    )
