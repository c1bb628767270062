"""Whatever a scenario accepts takes effect, or is named as having none."""

from dataclasses import replace

import numpy as np
import pytest

import shred_studio as shred
from builders import NOWHERE, TRACKS, agent, line, straight_road, waymo_record
from shred_learn.rollout.fanout import episode, fan_out, play
from shred_learn.rollout.policy_handle import open_policy
from shred_learn.rollout.runner import RolloutRunner
from shred_sim.scenario.controllers import AUTHORED_CONTROLLERS
from shred_sim.scenario.model import Agent, Controller, Goal, Scenario
from shred_sim.scenario.parameters import PARAMETERS
from shred_sim.scene.formats import read_scene
from shred_sim.scene.model import (
    AgentType,
    Ground,
    GroundKind,
    Lane,
    LaneKind,
    Light,
    ParkingBay,
    PedestrianSignal,
    Signal,
    StopSign,
)
from test_right_of_way import arc, box

# Two values of each range, far enough apart to show within seconds.
TRIED = {name: p.bounds for name, p in PARAMETERS.items()} | {
    "speed_limit_mps": (0.5, 2.5),
    "start_speed_mps": (0.5, 2.5),
    "top_speed": (0.1, 1.5),
    "length_m": (1, 2),
    "width_m": (0.5, 1),
    "trigger_m": (0, 1),
    "goal_distance_m": (5, 30),
    "centre_bias_m": (-0.5, 0.5),
}
# What else must hold for a range to show. A chance needs its occasion: a line, a bay, a driveway or a goal.
NEEDS = {name: {"truck_share": 1} for name in ("truck_length_m", "truck_width_m")}
NEEDS |= {name: {"goal_distance_m": 5} for name in ("parking_chance", "pause_chance")}
RED = ((Light.RED, 60.0),)
RIGHT_TURN = Lane("right", LaneKind.STREET, arc((-130, -25.25), 20, np.pi / 2, 0), 10.0)
OCCASIONS = {
    "rule_breaking": {
        "signals": (Signal(2, np.array([-130, -5.25, 0]), RED),),
        "crosswalks": (box(-147, -7, -143, 3.5),),
        "pedestrian_signals": (PedestrianSignal(0, RED),),
    },
    "parking_chance": {"parking_bays": (ParkingBay(np.array([-115, -10, 0.0]), -np.pi / 2, 5, 2.5),)},
    "rolling_stop_mps": {"stop_signs": (StopSign(np.array([-132, -7, 0.0]), (2,)),)},
    "turn_on_red_chance": {
        "lanes": (Lane("up to it", LaneKind.STREET, line((-200, -5.25), (-130, -5.25)), 10.0, (1,)), RIGHT_TURN),
        "road_edges": (),  # the turn would end at the kerb
        "driving_side": 1,
        "signals": (Signal(1, np.array([-130, -5.25, 0]), RED),),
    },
    "driveway_chance": {"grounds": (Ground(GroundKind.DRIVEWAY, box(-118, -17, -113, -7)),)},
}
START_MPS = {AgentType.VEHICLE: 9, AgentType.PEDESTRIAN: 2.9, AgentType.CYCLIST: 6, AgentType.OTHER: 2}


@pytest.fixture(scope="module")
def road(tmp_path_factory):
    """With a log of one agent of each type."""
    path = tmp_path_factory.mktemp("log") / "log"
    path.write_bytes(waymo_record(cars=[(-160, -5.25, 2.0)] * 4, types=(1, 2, 3, 4)))
    return read_scene(str(path))


@pytest.fixture(scope="module")
def scenes(road):
    """The same with each occasion."""
    found = {}
    for name, features in OCCASIONS.items():
        lights = np.full((len(features.get("signals", ())), road.log.steps), Light.RED)
        log = replace(road.log, lights=lights, light_points=np.zeros((*lights.shape, 2)))
        found[name] = replace(road, map=replace(road.map, **features), log=log)
    return found


def outcome(road, kind, controller, ranges):
    """All that shows of a probe that meets a car cutting in and then a wreck, and the keys named as idle."""
    logged = controller == Controller.LOG
    where = {"track": 6 + kind} if logged else {"position": (-150, -8.6 if kind == AgentType.PEDESTRIAN else -5.25)}
    speed = {} if "start_speed_mps" in ranges or logged else {"speed_mps": START_MPS[kind]}
    if "rule_breaking" in ranges and kind == AgentType.PEDESTRIAN and controller == Controller.POLICY:
        where["goal"] = Goal.at(-145, 6)
    probe = Agent(name="probe", type=kind, controller=controller, heading_deg=0, ranges=ranges, **where, **speed)
    cutting = agent(-138, -1.75, -12, 4, controller=Controller.CONSTANT_VELOCITY)
    others = cutting, agent(-105, -5.25, controller=Controller.STILL)
    removed = [Agent(name=str(k), track=k, removed=True) for k in range(7, 11) if logged and k != 6 + kind]
    scenario = Scenario(map=NOWHERE, start="log" if logged else "spawn", agents=(probe, *others, *removed))
    told = []

    def planner(seen):
        told.append(np.concatenate([seen["goal"], seen["route"].ravel()]))
        return 0, 0

    handle = open_policy(planner if controller == Controller.EXTERNAL else None)
    r = play(scenario, handle, [episode(0)], 50 if controller in ("policy", "idm") else 10, road)
    shows = r.position[0, 0], r.length[0, :1], r.width[0, :1], r.events[0, 0], np.array(told)
    return np.concatenate([part.ravel() for part in shows]), {m.key for m in r.remarks if m.owner == "probe"}


@pytest.mark.parametrize("controller", AUTHORED_CONTROLLERS.values())
@pytest.mark.parametrize("kind", AgentType, ids=lambda kind: kind.label)
def test_every_range_acts_or_is_named_and_none_that_acts_is_named(road, scenes, kind, controller):
    wrong = []
    for name, values in TRIED.items():
        scene, context = scenes.get(name, road), NEEDS.get(name, {})
        (first, named), (second, named_too) = (outcome(scene, kind, controller, context | {name: v}) for v in values)
        acts = first.shape != second.shape or not np.array_equal(first, second)
        if acts == (name in named | named_too):
            wrong.append(f"{name} {'acts but is named' if acts else 'is silently inert'}")
    assert wrong == []


def test_a_paper_policy_names_the_ranges_that_it_cannot_tell_apart(cli, tmp_path):
    tiny = ["--set", "memory=8", "--set", "items=[8]", "--set", "worlds.count=1", "--set", "segment_steps=4"]
    assert (
        cli("train", "builtin:t-junction", "-o", tmp_path, "--preset", "paper", "--steps", 1, "--threads", 1, *tiny)[0]
        == 0
    )

    def observed(name, value):
        scenario = Scenario(map=NOWHERE, agents=[{"position": (-50, -1.75), "ranges": {name: value}}])
        runner = RolloutRunner([scenario], open_policy(tmp_path), [episode(0)], 0, [straight_road()])
        return runner.env.observe().clone(), bool(runner.rollouts().remarks)

    for name in (name for name, p in PARAMETERS.items() if p.group == "rewards" or name == "speed_factor"):
        (first, named), (second, _) = (observed(name, PARAMETERS[name].bounds[0] + more) for more in (0.001, 0.002))
        assert named == first.equal(second), name


@pytest.mark.parametrize(
    ("keys", "warning"),
    [
        ({"agents": [{"controller": "still", "goal": [0, -1.65]}]}, "car: goal has no effect"),
        ({"agents": [{"controller": "constant-velocity", "goal": [0, -1.65]}]}, "car: goal has no effect"),
        ({"agents": [{"controller": "still", "speed_mps": 3}]}, "car: speed_mps has no effect"),
        ({"agents": [{"type": "other", "controller": "idm"}]}, "car: controller has no effect"),
        ({"agents": [{"speed_mps": 3, "ranges": {"start_speed_mps": 5}}]}, "car: start_speed_mps has no effect"),
        ({"agents": [{"goal": "none", "ranges": {"speed_factor": 1}}]}, "its goal is none"),
        ({"agents": [{"ranges": {"truck_length_m": 8}}]}, "truck_share is 0"),
        ({"agents": [{"ranges": {"speed_limit_mps": 25}}]}, "no effect above 13.4 m/s"),
        ({"agents": [{}], "ranges": {"vehicle": {"truck_share": 1}}}, "ranges.vehicle: truck_share has no effect"),
        ({"agents": [{}], "ranges": {"cyclist": {"throttle": 1}}}, "there is no cyclist"),
        ({"ranges": {"pedestrian": {"speed_limit_mps": 4}}}, "no effect above 3 m/s: top_speed"),
        ({"ranges": {"vehicle": {"goal_weight": 1}}}, "in training only"),
        ({"agents": [{"track": 3, "speed_mps": 1}]}, "does not start from a log"),
        ({"ranges": {"vehicle": {"parking_chance": 1}}}, "the map has no parking bays"),
        ({"ranges": {"vehicle": {"driveway_chance": 1}}}, "the map has no driveways"),
        ({"map": "builtin:roundabout", "ranges": {"vehicle": {"rule_breaking": 1}}}, "no lights or stop signs"),
        ({"agents": [{"goal": "none", "ranges": {"pause_chance": 1}}]}, "it takes no map goals"),
        ({"map": "builtin:roundabout", "signal_time_s": 3}, "signal_time_s has no effect"),
        ({"traffic": {"vehicle": 2}, "ranges": {"vehicle": {"start_speed_mps": 30}}}, "holds 2 below start_speed_mps"),
    ],
)
def test_an_idle_setting_is_named_on_the_command_line_and_in_python(keys, warning, cli, tmp_path):
    agents = [{"name": "car", "position": [-40, -1.65]} | given for given in keys.get("agents", [])]
    scenario = Scenario(**{"map": NOWHERE} | keys | {"agents": agents})
    shred.save(scenario, tmp_path / "s.yaml")
    assert (
        warning in cli("rollout", tmp_path / "s.yaml", "-o", tmp_path / "r.npz", "--rollouts", 1, "--seconds", 0.1)[2]
    )
    assert warning in cli("eval", "drive", tmp_path / "s.yaml", "--starts", 1, "--seconds", 0.1)[2]
    with pytest.warns(shred.ScenarioWarning) as caught:
        shred.fan_out(scenario, rollouts=1, seconds=0)
    assert any(warning in str(each.message) for each in caught)


def test_python_warns_at_the_line_that_sets_it():
    scenario = shred.load("builtin:crossroads")
    with pytest.warns(shred.ScenarioWarning, match="speed_factor has no effect: it is for vehicles only") as caught:
        shred.set_range(scenario, "pedestrian", "speed_factor", 2)
    assert caught[0].filename == __file__
    with pytest.warns(shred.ScenarioWarning, match="goal has no effect"):
        shred.add_agent(scenario, position=(0, 0), controller="still", goal=(5, 5))


def test_training_heeds_the_weights_that_a_rollout_cannot(cli, tmp_path):
    (tmp_path / "s.yaml").write_text("map: builtin:t-junction\nranges: {vehicle: {goal_weight: 1, caution: 0}}\n")
    error = cli("train", tmp_path / "s.yaml", "-o", tmp_path / "run", "--steps", 1, "--threads", 1, "--set", "count=1")[
        2
    ]
    assert "caution has no effect" in error and "goal_weight" not in error


def test_an_option_that_a_test_does_not_use_is_named(cli):
    quick = ["--on", "builtin:t-junction", "--starts", 1, "--seconds", 0.1]
    assert "--cases has no effect with --test drive" in cli("eval", "compare", "idm", "idm", *quick, "--cases", 335)[2]


def test_an_agent_joins_a_log_and_track_edits_hold(tmp_path):
    (tmp_path / "t.csv").write_text(TRACKS)
    text = "map: builtin:crossroads\ntracks: t.csv\nagents:\n  - {track: 1, speed_mps: 3}\n"
    (tmp_path / "s.yaml").write_text(text + "  - {name: cone, type: other, position: [20, -4]}\n")
    added = shred.add_agent(shred.load("builtin:crossroads", tracks=tmp_path / "t.csv"), position=(1.65, -50))
    for scenario, speeds in ((shred.load(tmp_path / "s.yaml"), [3, 5, 0]), (added, [6, 5, 0])):
        r = fan_out(scenario, rollouts=1, seconds=0)
        assert r.start == "log" and r.speed[0, :, 0] == pytest.approx(speeds)
    assert fan_out(replace(added, agents=(), traffic=(2, 0, 0)), rollouts=1, seconds=0).start == "spawn"


def start_speeds(**keys):
    r = fan_out(Scenario(**{"map": "builtin:motorway-merge"} | keys), rollouts=16, seconds=0, vary_start=True)
    assert r.warnings == []
    return r.speed[:, :, 0][r.valid[:, :, 0]]


def test_an_authored_start_speed_is_drawn_whatever_the_default_top_speed():
    spawned = start_speeds(traffic={"vehicle": 5}, ranges={"vehicle": {"start_speed_mps": [22, 25]}})
    assert len(spawned) == 80 and 22 <= spawned.min() < 22.3 and 24.7 < spawned.max() <= 25
    placed = start_speeds(agents=[{"position": [410, 11.55], "ranges": {"start_speed_mps": [6, 9]}}])
    assert 6 <= placed.min() < 7 and 8 < placed.max() <= 9
    assert start_speeds(
        agents=[{"position": [410, 11.55]}], ranges={"vehicle": {"start_speed_mps": 8}}
    ) == pytest.approx(8)


@pytest.mark.parametrize("ranges", [{"speed_limit_mps": 5}, {"speed_factor": 0.45}, {"top_speed": 0.25}], ids=str)
@pytest.mark.parametrize("logged", [False, True], ids=["placed", "logged"])
def test_the_ranges_and_not_the_start_speed_decide_the_wanted_speed(ranges, logged, tmp_path):
    (tmp_path / "log").write_bytes(waymo_record(cars=[(-180, -1.75, 15)]))
    placed = {"start": "spawn", "agents": [{"position": (-165, -1.75), "speed_mps": 15}]}
    scenario = Scenario(map=tmp_path / "log", ranges={"vehicle": ranges}, **{} if logged else placed)
    speed = fan_out(scenario, rollouts=4, seconds=12).speed[:, 0]
    assert speed[:, 0] == pytest.approx(15) and speed[:, -20:].mean() == pytest.approx(5, abs=0.7)
    assert np.diff(speed).min() > -0.81  # by braking, at up to 8 m/s²


def test_a_logged_speeder_comes_down_to_the_lanes_limit_only_if_asked(tmp_path):
    (tmp_path / "log").write_bytes(waymo_record(cars=[(-190, -1.75, 20)]))
    as_logged, lawful = (
        fan_out(Scenario(map=tmp_path / "log", ranges=ranges), rollouts=8, seconds=12).speed[:, 0, -1]
        for ranges in ({}, {"vehicle": {"speed_factor": 1}})
    )
    assert lawful.max() < 1.2 * 11.2 < as_logged.min()


@pytest.mark.parametrize(("goal", "place"), [(Goal("none"), -50), (Goal.at(-40, -1.75, stop=True), -40)])
def test_a_planner_that_is_to_stay_keeps_that_place_as_its_goal(goal, place):
    scenario, told = Scenario(map=NOWHERE, agents=[agent(-50, -1.75, 0, 5, goal=goal)]), []
    fan_out(scenario, lambda seen: told.append(seen) or (0, 0), rollouts=1, seconds=4, scene=straight_road())
    assert told[-1]["position"][0] > -31 and told[-1]["goal"] == pytest.approx([place, -1.75], abs=1e-3)
