"""Named parameters, presets, and the keys that say how a scenario is played."""

import csv
import pickle
import re
from dataclasses import fields, replace
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import torch
import yaml

import shred_studio as shred
from shred_learn.rollout.fanout import play_seeds
from shred_learn.rollout.policy_handle import open_policy
from shred_learn.training.collector import Collector
from shred_learn.training.config import preset
from shred_learn.training.pool import prepare
from shred_sim.errors import InputError
from shred_sim.scenario.presets import Preset
from shred_sim.scenario.reader import parse_scenario
from shred_sim.scenario.schema import scenario_schema
from shred_sim.scenario.variation import resolved
from shred_sim.scenario.writer import dump_scenario, to_tree
from shred_studio.editor import edits

TEXT = """\
map: builtin:crossroads
ego: car
seconds: 1.5
rollouts: 6
parameters: {gap: [8, 30], speed: [18, 36], people: [0, 4], Lane: -1.65}
regions:
  - name: gate
    type: pedestrian
    count: $people
    polygon: [[-$gap - 10, 5.8], [-$gap, 5.8], [-$gap, 8.8], [-$gap - 10, 8.8]]
agents:
  - {name: lead, position: [-90 + $gap, $Lane], controller: still, preset: van}
  - name: car
    position: [-90, $Lane]
    speed_mps: $speed / 3.6
    controller: constant-velocity
    ranges: {length_m: [$gap / 10, $gap / 10]}
    actions:
      - {when: {time_s: $gap}, speed: $speed / 4}
"""


def read(text=TEXT):
    return parse_scenario(text.encode(), Path.cwd())


def of(r, name):
    return r.source_id.index(f"{name} #1")


def test_expressions_survive_writing_editing_and_pickling():
    scenario = read()
    written = dump_scenario(edits.rename(scenario, "car", "me"), Path.cwd(), TEXT.encode()).decode()
    assert written == "version: 2\n" + TEXT.replace("ego: car", "ego: me").replace("name: car", "name: me")
    assert read(dump_scenario(scenario, Path.cwd()).decode()) == scenario == pickle.loads(pickle.dumps(scenario))
    assert read(TEXT.replace("$speed / 3.6", "7.5")) != scenario, "although that is its value in the middle"
    jsonschema.validate(yaml.safe_load(TEXT), scenario_schema())


def test_values_resolve_every_number():
    fixed = resolved(read(), {"gap": 10, "speed": 36, "people": 2.6, "Lane": 1})
    assert [agent.position for agent in fixed.agents] == [(-80, 1), (-90, 1)]
    assert fixed.agents[1].speed_mps == 10 and fixed.agents[1].ranges["length_m"].low == 1
    assert (fixed.agents[1].actions[0].when.time_s, fixed.agents[1].actions[0].speed.to_mps) == (10, 9)
    assert fixed.regions[0].count == (3, 3) and fixed.regions[0].area.bounds == (-20, 5.8, -10, 8.8)
    assert b"$" not in dump_scenario(fixed, Path.cwd())


EVERY_KEY = """\
map: builtin:crossroads
signal_time_s: 3
traffic: {vehicle: 2, pedestrian: 1, cyclist: 1}
ranges: {cyclist: {throttle: [1, 2]}}
signals: [{at: [-15, -1.65], programme: [[red, 20], [green, 16]], start_s: 4}]
map_edits:
  - {close: [[30, -3], [40, -3], [40, 0]]}
  - {crosswalk: [[60, -6], [60, 6]], elevation_m: 0}
  - {speed_limit_mps: 8, polygon: [[70, -3], [80, -3], [80, 0]]}
  - {stop_sign: [-60, 1]}
flows: [{from: [-100, -2], per_hour: 300, goal: {waypoints: [[1, 2], [3, 4]]}}]
regions: [{count: [1, 2], polygons: [{polygon: [[0, 0], [9, 0], [0, 9]], holes: [[[1, 1], [3, 1], [1, 3]]]}]}]
agents:
  - {name: a, position: [-30, -2], heading_deg: 0, elevation_m: 0, goal: {point: [9, 9], heading_deg: 5, then: stop}}
  - position: [-50, -2]
    actions:
      - {when: {ttc_s: 2, to: a}, speed: {to_mps: 3, seconds: 2}}
      - {when: {light: red, at: [-15, -2]}, lane_change: {side: left, sideways_mps: 1}}
      - {path: [[1, 2, 3]]}
      - {meet: {with: a, point: [1, 2], impact_percent: 50, steady_m: 4}}
      - {ranges: {speed_factor: 1}}
"""


def test_a_parameter_stands_for_every_number_and_is_never_dropped():
    plain = read(EVERY_KEY)
    for number in re.finditer(r"(?<![\w.])-?\d+(\.\d+)?", EVERY_KEY):
        before, after = EVERY_KEY[: number.start()], EVERY_KEY[number.end() :]
        scenario = read(f"{before}$x{after}parameters: {{x: {number[0]}}}\n")
        assert str(to_tree(scenario, Path.cwd())).count("$x") == 1, before[-30:]
        assert replace(resolved(scenario, {"x": float(number[0])}), parameters={}) == plain


def test_expressions_follow_a_changed_parameter():
    scenario = shred.set_parameter(read(), "gap", 10, 14)
    assert float(scenario.agents[0].position[0]) == -78 and scenario.regions[0].area.bounds[2] == -12
    scenario = shred.add_agent(scenario, name="third", position=("2 * $gap", 1.65))
    assert float(shred.set_parameter(scenario, "gap", 20).agents[2].position[0]) == 40
    with pytest.raises(InputError, match="unknown parameter 'people'"):
        replace(scenario, parameters={})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("$speed / 3.6", "$sped", "line 15: agents.1..speed_mps: unknown parameter 'sped'; did you mean 'speed'"),
        ("$speed / 3.6", "$speed * 2", r"line 15: \$speed \* 2 with speed = 36: speed_mps must lie between 0 and 60"),
        (
            "$speed / 3.6",
            "$gap - $speed + 9",
            "line 15: .* with gap = 8 and speed = 27|line 15: .* gap = 8 and speed = 18",
        ),
        ("$speed / 3.6", "100 / ($gap - 19)", "line 15: .* divides by zero"),
        ("$speed / 3.6", "sqrt($gap - 9)", "line 15: .* with gap = 8: .* no finite number"),
        ("$speed / 3.6", "$speed km/h", "line 15: .* cannot work out"),
        ("$speed / 3.6", "$speed / 3,6", "line 15: .* decimal point"),
        ("$speed / 3.6", "__import__('os').getpid() + $gap", "line 15: .* cannot work out"),
        ("$speed / 3.6", "$gap ** 9 ** 9 ** 9", "line 15: .* no finite number"),
        ("[$gap / 10, $gap / 10]", "$gap + 1", "line 17: .* with gap = 30: .*length_m must lie between"),
        ("seconds: 1.5", "seconds: $gap", "line 3: seconds: a parameter cannot stand here"),
        ("seconds: 1.5", "seed: $gap", "line 3: seed: a parameter cannot stand here"),
        ("seconds: 1.5", "seconds: 0", "line 3: seconds: must lie between"),
        ("ego: car", "ego: cart", "line 2: ego: unknown road user 'cart'; did you mean 'car'"),
        ("gap: [8, 30]", "gap: [30, 8]", "line 5: parameters.gap: .* lower first"),
        ("gap: [8, 30]", "gap: [8, 30], top speed: 3", "line 5: .* name has letters"),
        ("preset: van", "preset: child, type: vehicle", "line 12: .* 'child' is of type pedestrian, not vehicle"),
    ],
)
def test_a_mistake_names_its_line_and_cause(old, new, message):
    with pytest.raises(InputError, match=message):
        read(TEXT.replace(old, new))


def test_each_rollout_plays_what_it_drew():
    r = shred.fan_out(read(), "idm")
    gap, car = r.parameter_gap, of(r, "car")
    assert r.valid.shape[::2] == (6, 16) and len(set(gap)) == 6 and gap.min() >= 8 and gap.max() <= 30
    assert r.position[:, of(r, "lead"), 0, 0] == pytest.approx(gap - 90, abs=1e-4)
    assert r.speed[:, car, 0] == pytest.approx(r.parameters["speed"] / 3.6)
    assert r.length[:, car] == pytest.approx(gap / 10) and r.length[0, of(r, "lead")] == pytest.approx(5.9)
    walking = r.valid[:, :, 0] & (np.array(r.group) == "gate")
    assert walking.sum(axis=1).tolist() == r.parameter_people.round().tolist() and len(set(walking.sum(axis=1))) > 1
    from_gate_m = (r.position[:, :, 0, 0] + gap[:, None])[walking]
    assert from_gate_m.min() >= -10.01 and from_gate_m.max() <= 0.01
    assert r.ego.tolist() == [name == "car" for name in r.group] and len(set(r.object_id)) == len(r.group)


def test_a_draw_depends_on_the_seed_the_rollout_and_its_name_alone():
    scenario = replace(read(), seconds=0.1)
    r = shred.fan_out(scenario, "idm")
    other = shred.fan_out(shred.set_parameter(scenario, "unused", 0, 1), "idm", 3, parameters={"speed": 20})
    assert other.parameter_gap.tolist() == r.parameter_gap[:3].tolist() and other.parameter_speed.tolist() == [20] * 3
    ((_, by_seed),) = play_seeds(scenario, open_policy("idm"), [5, 0], 1)
    again = shred.fan_out(replace(scenario, seed=5), "idm", 1)
    assert by_seed.parameter_gap.tolist() == [again.parameter_gap[0], r.parameter_gap[0]] != [r.parameter_gap[0]] * 2


def test_a_parameter_that_nothing_uses_changes_no_result():
    scenario = shred.load("builtin:crossroads")
    scenario = replace(shred.add_flow(scenario, from_=(-100, -1.65), per_hour=1500), traffic=(3, 2, 1), rollouts=4)
    plain, varied = (shred.fan_out(s, "idm") for s in (scenario, shred.set_parameter(scenario, "unused", 0, 1)))
    assert len(set(plain.flows[0].entered)) > 1, "so that rows have to be matched"
    for name in {field.name for field in fields(plain)} - {
        "parameters",
        "scenario",
        "scenario_yaml",
        "flows",
        "remarks",
    }:
        np.testing.assert_equal(getattr(varied, name), getattr(plain, name), name)
    np.testing.assert_equal(vars(varied.flows[0]), vars(plain.flows[0]))


def test_the_command_fixes_parameters_and_writes_the_draws(cli, tmp_path):
    (tmp_path / "s.yaml").write_text(TEXT)
    command = "rollout", tmp_path / "s.yaml", "--policy", "idm", "-o", tmp_path / "r.npz", "-o", tmp_path / "r.csv"
    assert cli(*command, "-p", "speed=20", "--parameter", "gap=10:12", "--rollouts", 3)[0] == 0
    arrays = np.load(tmp_path / "r.npz")
    assert arrays["parameter_speed"].tolist() == [20] * 3 and arrays["x"].shape[::2] == (3, 15)
    assert (np.abs(arrays["parameter_gap"] - 11) <= 1).all()
    for row in csv.DictReader((tmp_path / "r.csv").read_text().splitlines()):
        assert float(row["parameter_gap"]) == arrays["parameter_gap"][int(row["rollout"])]
    status, _, error = cli(*command, "-p", "sped=20")
    assert status == 1 and "unknown parameter 'sped'; did you mean 'speed'" in error


def test_a_planner_drives_the_ego_whatever_its_controller():
    r = shred.fan_out(read(), lambda seen: (-8, 0), 2)
    assert r.controller[of(r, "car")] == "external+script" and not r.speed[:, of(r, "car"), -1].any()


def test_each_episode_of_an_environment_draws_as_the_first_rollout_of_its_seed():
    scenario = shred.add_agent(read(), name="far", position=("40 + $gap", 1.65), goal={"point": ("-$gap", 1.65)})
    envs, alone = shred.DrivingVectorEnv(scenario, 3, policy="idm"), shred.DrivingEnv(scenario, policy="idm")
    envs.reset(seed=0)
    for _ in range(5):
        envs.step(np.zeros((3, 2)))
    for seed in range(10, 16):  # others start again, with other numbers of agents, while the first goes on
        seen, _ = envs.reset(seed=seed, options={"reset_mask": np.array([False, True, True])})
        first = shred.fan_out(replace(scenario, seed=seed + 2), "idm", 1, 0)
        np.testing.assert_equal(alone.reset(seed=seed + 2)[0], {name: values[2] for name, values in seen.items()})
        assert seen["speed"][2] == pytest.approx(first.parameter_speed / 3.6) == alone.rollouts().parameter_speed / 3.6
    alone.reset(seed=0)
    seen, _, _, truncated, _ = [envs.step(np.zeros((3, 2))) for _ in range(10)][-1]
    own = [alone.step(np.zeros(2)) for _ in range(15)][-1][0]
    np.testing.assert_equal(own, {name: values[0] for name, values in seen.items()})
    assert truncated.tolist() == [True, False, False], "after the scenario's 1.5 s"


def test_training_chooses_among_many_draws():
    config = preset("laptop")
    (compiled,) = prepare({0: shred.add_agent(read(), position=(40, 1.65))}, config).usable
    collector = Collector([compiled], 12, config, open_policy().network, np.random.default_rng(0), torch.float32)
    lead_x = collector.env.agents.read()["kinematics"]["xy"][:, 0, 0] + compiled.map.frame.origin[0]
    assert len(set(lead_x)) > 8 and lead_x.min() >= -82 and lead_x.max() <= -60


def test_a_preset_gives_the_type_and_size_under_the_agents_own_ranges():
    scenario = shred.load("builtin:boulevard")
    for k, kind in enumerate(Preset):
        scenario = shred.add_agent(scenario, name=kind, preset=kind, position=(20 * k - 80, 0), controller="still")
    r = shred.fan_out(shred.set_range(scenario, "bus", "length_m", 18), "idm", 1, 0)
    assert r.length[0] == pytest.approx([4.5, 5.9, 18, 9, 2.2, 0.6, 0.4, 1.8])
    assert r.type.tolist() == [1, 1, 1, 1, 1, 2, 2, 3]


def test_a_given_value_that_is_out_of_bounds_is_named_with_its_line(tmp_path):
    agents = "agents:\n- {position: [-30, -1.65], actions: [{speed: $v - 5}]}\n"
    (tmp_path / "slow.yaml").write_text("map: builtin:crossroads\nparameters: {v: [6, 9]}\n" + agents)
    with pytest.raises(InputError, match=r"line 4: \$v - 5 with v = 2: to_mps must lie between"):
        shred.fan_out(tmp_path / "slow.yaml", parameters={"v": 2})
