"""Actions with the bundled policy, baselines, planners and training, and in what results say."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import shred_studio as shred
from shred_learn.rollout.fanout import episode
from shred_sim.engine.compile.compiled_map import compile_map
from shred_sim.engine.compile.training_population import compile_for_training
from shred_sim.engine.environment import Environment
from shred_sim.engine.settings import SimSettings, TrainingRandomization
from shred_sim.scenario.variation import drawn
from shred_sim.scene.formats.kept import kept_scene

CUT_IN = """\
map: builtin:motorway-merge
ego: car
seconds: 9
rollouts: 3
parameters: {gap: [20, 30]}
agents:
  - {name: car, position: [400, 11.55], speed_mps: 24}
  - name: cutter
    position: [350, 7.85]
    speed_mps: 15
    controller: script
    actions:
      - {when: {gap_m: $gap, to: car}, lane_change: {side: right, seconds: 2.5}}
      - {when: {time_s: 6}, controller: policy}
      - {when: {time_s: 60}, speed: 0}
"""


@pytest.fixture
def cut_in(tmp_path):
    (tmp_path / "cut-in.yaml").write_text(CUT_IN)
    return tmp_path / "cut-in.yaml"


def test_the_command_reports_each_rollouts_firing(cli, cut_in, tmp_path):
    status, out, errors = cli("rollout", cut_in, "-o", tmp_path / "out.npz")
    assert status == 0 and "1 scripted" in out and "hand over to the policy · fired at 6.0 s" in " ".join(out.split())
    assert "cutter: action 3 (cut-in.yaml, line 15) never fired in 9 s" in errors
    with np.load(tmp_path / "out.npz") as file:
        assert file["controller"].tolist() == ["policy", "script+policy"]
        assert file["scripted"][:, 1, :61].all() and not file["scripted"][:, 1, 61:].any()
        assert np.isnan(file["action_fired_s"][:, 2]).all() and file["action_agent"].tolist() == [1] * 3
        gaps = file["x"][:, 0] - file["x"][:, 1] - file["length"].sum(axis=1)[:, None] / 2
        reached = (gaps <= file["parameter_gap"][:, None] + 0.002).argmax(axis=1)  # triggers allow 2 mm of rounding
        assert file["action_fired_s"][:, 0] == approx((reached + 1) / 10)
        assert file["y"][:, 1, 59] == approx(11.55, abs=0.02) and (file["speed"][:, 1, -1] > 17).all()


@pytest.mark.filterwarnings("ignore::shred_studio.ScenarioWarning")
def test_a_baseline_replaces_the_policy_alone_and_scores_keep_the_script_apart(cut_in):
    scenario = shred.load(cut_in)
    r = shred.fan_out(scenario, "constant-velocity")
    assert r.controller == ("constant-velocity", "script+constant-velocity")
    assert r.position[:, 1, -1, 1] == approx(11.55, abs=0.02) and r.speed[:, 1] == approx(15)
    figures = shred.score(scenario, r)
    assert figures["vehicle"]["mean_speed_mps"]["value"] == approx(24, abs=0.01)
    assert figures["scripted"]["mean_speed_mps"]["value"] == approx(15, abs=0.01)


@pytest.mark.filterwarnings("ignore::shred_studio.ScenarioWarning")
def test_a_bystander_and_its_actions_change_nobody_else(cut_in):
    scenario = shred.load(cut_in)
    far_off = {"position": (-380, -5.55), "speed_mps": 9, "actions": [{"when": {"time_s": 1}, "speed": 3}]}
    more = shred.add_agent(scenario, name="far off", **far_off)
    before, after = shred.fan_out(scenario), shred.fan_out(replace(more, agents=more.agents[::-1]))
    assert after.position[:, [2, 1]] == approx(before.position, abs=1e-3)


def test_a_planner_is_handed_the_ego_in_every_episode(cut_in):
    scenario = replace(shred.load(cut_in), ego="cutter", parameters={"gap": 40})
    env = shred.DrivingEnv(scenario)
    for seed in range(2):
        env.reset(seed=seed)
        seen = [env.step(np.array([1.0, 0.0]))[0] for _ in range(71)]
        assert seen[60]["speed"] == approx(15) and seen[70]["speed"] == approx(16, abs=1e-3)
        assert seen[60]["position"][1] == approx(11.55, abs=0.02)


def test_in_training_a_cast_starts_anew_together_and_the_script_gives_no_samples(cut_in):
    scenario, settings, practice = drawn(shred.load(cut_in), 0), SimSettings(), TrainingRandomization()
    scene = kept_scene(scenario.map)
    compiled = compile_for_training(scenario, scene, compile_map(scene), settings, practice, (0, 0, 0))
    env = Environment([compiled], [episode(0)], settings, practice)
    agents, keys = env.agents.columns, set()
    for _ in range(2):
        assert env.output.valid.tolist() == [1, 0] and agents.life.age.tolist() == [[0, 0]]
        keys.add(int(agents.life.key[0, 0]))
        for _ in range(5):
            env.step()
        env.reset({})
        assert agents.life.age.tolist() == [[5, 5]]
        agents.life.present[0, 0], agents.script.fired[0, 1] = 0, 1  # as after a crash
        env.reset({})
        assert agents.script.fired.tolist() == [[0, 0]]
    assert len(keys) == 2


def test_a_car_of_a_waymo_scene_brakes(waymo):
    scenario = shred.load(waymo)
    log = kept_scene(scenario.map).log
    track = max(log.present, key=lambda track: np.linalg.norm(log.velocity[track, log.current_step]))
    brake = {"when": {"time_s": 1}, "speed": {"to_mps": 0, "rate_mps2": 6}}
    r = shred.fan_out(shred.add_agent(scenario, track=log.source_id[track], actions=[brake]), rollouts=2, seconds=5)
    agent = r.source_id.index(log.source_id[track])
    speed = r.speed[:, agent]
    assert speed[:, 10:] == approx(np.maximum(speed[:, 10:11] - 0.6 * np.arange(41), 0), abs=1e-3)
    assert (speed[:, 10] > 5).all() and (r.edge_distance[:, agent] < 0).all() and r.scripted.any(axis=(0, 2)).sum() == 1
