"""An author's mistakes name their line and cause, and what is none is taken."""

from dataclasses import replace

import jsonschema
import numpy as np
import pytest
import yaml

import shred_studio as shred
from shred_sim.errors import InputError, ScenarioWarning
from shred_sim.scenario.overlay import scene_of
from shred_sim.scenario.schema import scenario_schema
from shred_sim.scenario.variation import drawn

CROSSROADS = "map: builtin:crossroads\n"
CAR = "agents:\n  - {name: car, position: [-60, -1.65], speed_mps: %s}\n"


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "s.yaml").write_text(text)
        return shred.load(tmp_path / "s.yaml")

    return load


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("log_time_s: 1", "log_time_s: scene .* has no log"),
        ("log_time_s: -1", "log_time_s: .* cannot be negative"),
        ("signal_time_s: -1", "signal_time_s: must lie between"),
        ("seed: -1", "seed: .* cannot be negative"),
        ("traffic: {vehicle: -1}", "traffic: counts cannot be negative"),
        ("parameters: {gap: [30, 8]}", "parameters.gap: .* the lower first"),
    ],
)
def test_a_scenarios_own_key_is_named_with_its_line(load, keys, cause):
    with pytest.raises(InputError, match=rf"s\.yaml: line 2: {cause}"):
        scene_of(load(CROSSROADS + keys))


def test_a_time_after_the_logs_end_names_its_line_and_its_parameter(load, waymo):
    scenario = load(f"map: {waymo}\nlog_time_s: 20")
    with pytest.raises(InputError, match=r"s\.yaml: line 2: log_time_s: 20 s is after the log's end, at 9 s"):
        scene_of(replace(scenario, seed=1))
    with pytest.raises(InputError, match=r"^log_time_s: 30 s is after"):
        scene_of(replace(scenario, log_time_s=30))
    with pytest.raises(InputError, match=r"s\.yaml: line 3: log_time_s: \$t \+ 1 with t = 9: 10 s is after"):
        scene_of(load(f"map: {waymo}\nparameters: {{t: [0, 9]}}\nlog_time_s: $t + 1"))


@pytest.mark.parametrize(("ends", "value"), [((70, 90), 80), ((10, 70), 70)])
def test_a_parameter_that_is_set_out_of_bounds_names_the_line_that_uses_it(load, ends, value):
    scenario = shred.set_parameter(load(CROSSROADS + "parameters: {v: [5, 9]}\n" + CAR % "$v"), "v", 6, 12)
    with pytest.raises(InputError, match=rf"line 4: \$v with v = {value}: speed_mps must lie between 0 and 60"):
        shred.set_parameter(scenario, "v", *ends)


def test_an_action_may_name_one_who_is_added_later_but_is_not_saved_or_played_without(tmp_path):
    actions = [{"when": {"gap_m": 20, "to": "lead"}, "speed": 0}]
    scenario = shred.add_agent(shred.load("builtin:crossroads"), name="car", position=(-60, -1.65), actions=actions)
    for use in (lambda s: shred.save(s, tmp_path / "s.yaml"), shred.fan_out, shred.DrivingEnv):
        with pytest.raises(InputError, match="action 1 of 'car': unknown agent 'lead'"):
            use(replace(scenario, ego="car"))
    assert not (tmp_path / "s.yaml").exists()
    scenario = shred.add_agent(scenario, name="lead", position=(-30, -1.65))
    shred.save(scenario, tmp_path / "s.yaml")
    assert shred.load(tmp_path / "s.yaml") == scenario


@pytest.mark.parametrize(("typed", "value"), [("36 / 3.6", 10), ("36/3.6", 10), ("sqrt(16)", 4), ("12 - 2", 10)])
def test_arithmetic_needs_no_parameter_and_is_saved_as_typed(load, tmp_path, typed, value):
    scenario = load(CROSSROADS + CAR % typed)
    assert drawn(scenario, 0).agents[0].speed_mps == value
    shred.save(scenario, tmp_path / "new.yaml")
    saved = yaml.safe_load((tmp_path / "new.yaml").read_text())
    assert saved["agents"][0]["speed_mps"] == typed
    jsonschema.validate(saved, scenario_schema())


def test_arithmetic_stands_in_counts_and_in_what_all_rollouts_share(load):
    scenario = drawn(load(CROSSROADS + "seconds: 2 * 60\nparameters: {v: 36 / 3.6}\ntraffic: {vehicle: 2 * 3}"), 0)
    assert (scenario.seconds, scenario.parameters["v"].low, scenario.traffic) == (120, 10, (6, 0, 0))


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("1 / 0", "divides by zero"), ("10-5", "a range or a difference"), ("50 km/h", "expected a number")],
)
def test_bad_arithmetic_is_named(load, typed, cause):
    with pytest.raises(InputError, match=f"line 3: .*speed_mps: .*{cause}"):
        load(CROSSROADS + CAR % typed)


def test_a_goal_without_a_route_is_warned_of_for_scripts_too(load):
    ahead, behind = "{point: [100, 11.55]}", "{point: [600, 11.55]}"
    scenario = load(f"""\
map: builtin:motorway-merge
agents:
  - {{name: a, position: [300, 11.55], speed_mps: 9, controller: script, actions: [{{goal: {behind}}}]}}
  - {{name: b, position: [330, 11.55], speed_mps: 9, controller: script, goal: {behind}}}
  - name: c
    position: [360, 11.55]
    speed_mps: 9
    actions: [{{goal: {ahead}}}, {{when: {{time_s: 0.5}}, goal: {behind}}}]
  - {{name: d, position: [390, 11.55], speed_mps: 9, controller: script, goal: {ahead}, actions: [{{goal: {ahead}}}]}}
""")
    with pytest.warns(ScenarioWarning) as warned:
        r = shred.fan_out(scenario, "idm", rollouts=1, seconds=1)
    assert np.concatenate([report.failed for report in r.actions]).tolist() == [True, False, True, False]
    texts = [str(warning.message) for warning in warned]
    assert len(texts) == 3 and all("no route to its goal" in text for text in texts)
    assert sum("action 1 (s.yaml, line 3)" in text for text in texts) == 1


def test_parameters_may_not_change_how_many_agents_an_environment_drives(load):
    area = "polygon: [[-90, -3.3], [-30, -3.3], [-30, 0], [-90, 0]]"
    scenario = load(
        CROSSROADS + f"parameters: {{n: [1, 5]}}\nregions: [{{name: r, count: $n, controller: external, {area}}}]"
    )
    with pytest.raises(InputError, match="its parameters change how many agents your code drives"):
        env = shred.TrafficEnv(scenario, policy="idm")
        for seed in range(10):
            env.reset(seed=seed)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("map_edits: [{stop_sign: [-50 - 9 * $p, -2]}]", "change the map, which only an environment of one world"),
        ("traffic: {vehicle: 160 * $p * (1 - $p) * (2 * $p - 1) ** 2}", "need more agents between their ends"),
    ],
)
def test_a_vector_environment_refuses_parameters_that_its_worlds_have_no_room_for(load, keys, cause):
    scenario = load(CROSSROADS + f"ego: car\nparameters: {{p: [0, 1]}}\n{keys}\n" + CAR % 5)
    with pytest.raises(InputError, match=f"its parameters {cause}"):
        env = shred.DrivingVectorEnv(scenario, num_envs=2, policy="idm")
        for seed in range(0, 40, 2):
            env.reset(seed=seed)
