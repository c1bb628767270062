"""Starting at another time of a log, and from a moment of a rollout."""

from dataclasses import replace

import numpy as np
import pytest

import shred_studio as shred
from builders import NOWHERE, agent, logged, straight_road
from shred_learn.evaluation.wosac.score import is_official
from shred_learn.rollout.fanout import fan_out
from shred_sim.errors import InputError
from shred_sim.scenario.branching import branch_log, branch_rollout, dropped_between
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.overlay import edited_scene, played_scene, scene_of
from shred_sim.scene.formats import read_scene, tfrecord
from shred_sim.scene.formats.waymo_messages import message
from shred_sim.scene.lights import signal_schedules
from shred_sim.scene.model import AgentType, Light, Signal
from shred_sim.scene.walk_lights import walk_schedules
from shred_studio.editor.log_agents import log_agents

CAR = AgentType.VEHICLE


def lights_shown(scenario, r, rollout, first_step):
    """By lane or crosswalk, for the next 30 s."""
    scene = played_scene(scene_of(scenario), scenario, r, rollout)
    lanes, clock = signal_schedules(scene), int(r.signal_clock[rollout])
    schedules = {signal.lane: s for signal, s in lanes} | {
        f"walk {k}": s for k, s in walk_schedules(scene, lanes).items()
    }
    return {name: [s.at(first_step + step, clock) for step in range(300)] for name, s in schedules.items()}


def states(r, rollout, step):
    """x, y, heading, speed and size of all who are there, from west to east."""
    columns = (
        *r.position[rollout, :, step, :2].T,
        np.sin(r.heading[rollout, :, step]),
        r.speed[rollout, :, step].clip(0),
    )
    table = np.column_stack([*columns, r.length[rollout], r.width[rollout]])[r.valid[rollout, :, step]]
    return table[np.argsort(table[:, 0].round(2) + table[:, 1].round(2) / 1e5)]


def test_a_later_start_has_those_who_are_there_then_and_the_lights_have_run_on():
    light = Signal(1, np.array([0.0, -1.75, 0.0]), ((Light.GREEN, 2.0), (Light.RED, 8.0)))
    scene = logged((-50, -1.75, 10, 2, CAR), (-80, -5.25, 5, 0, CAR), road=straight_road(signals=(light,)))
    valid = scene.log.valid & (np.arange(31) >= np.array([[0], [20]]))
    scene = replace(
        scene, log=replace(scene.log, valid=valid, lights=np.zeros((1, 31), int), light_points=np.zeros((1, 31, 2)))
    )
    for log_time_s, x, speed in ((2.5, [-32.75, -72.5], [13, 5]), (0, [-59], [8])):
        r = fan_out(Scenario(map=NOWHERE, log_time_s=log_time_s), rollouts=1, seconds=0, scene=scene)
        assert r.position[0, :, 0, 0] == pytest.approx(x) and r.speed[0, :, 0] == pytest.approx(speed)
    later = edited_scene(scene, Scenario(map=NOWHERE, log_time_s=2.5))
    assert later.map.signals[0].programme == ((Light.GREEN, 0.5), (Light.RED, 8.0), (Light.GREEN, 1.5))
    assert [a.note for a in log_agents(scene.log, "")] == ["moving, 10.0 m/s (36 km/h)", "later, from 2.0 s"]
    assert [a.source_id for a in log_agents(scene.log, "VEHICLE later")] == ["1"]
    with pytest.raises(InputError, match=r"3\.1 s is after the log's end, at 3 s"):
        edited_scene(scene, Scenario(map=NOWHERE, log_time_s=3.1))
    with pytest.raises(InputError, match="has no log"):
        shred.branch("builtin:crossroads", log_time_s=1)


@pytest.mark.parametrize("log_time_s", [0.4, 4.0])
def test_nothing_after_the_start_affects_a_rollout(waymo, tmp_path, log_time_s):
    record, after = message("Scenario"), round(10 * log_time_s) + 1
    record.ParseFromString(tfrecord.read_record(shred.load(waymo).input_files()[0], 0))
    for state in (state for track in record.tracks for state in track.states[after:]):
        state.center_x, state.velocity_x, state.length, state.valid = state.center_x + 30, 25, 9, True
    for lights in record.dynamic_map_states[after:]:
        del lights.lane_states[:]
    (tmp_path / "other").write_bytes(tfrecord.frame(record.SerializeToString()))
    played = [
        fan_out(shred.branch(f, log_time_s=log_time_s), rollouts=1, seconds=3) for f in (waymo, tmp_path / "other")
    ]
    assert np.array_equal(played[0].position, played[1].position) and np.array_equal(played[0].light, played[1].light)
    assert is_official(read_scene(waymo).log) and not is_official(
        scene_of(shred.branch(waymo, log_time_s=log_time_s)).log
    )


def test_a_later_start_drops_the_actions_that_wait_for_a_track_that_has_left():
    scene = logged((-50, -1.75, 10, 0, CAR), (-80, -5.25, 5, 0, CAR), road=straight_road())
    scene = replace(scene, log=replace(scene.log, valid=scene.log.valid & (np.arange(31) < np.array([[31], [20]]))))
    for to in ("1", "leaver"):
        actions = [{"speed": 5}, {"when": {"gap_m": 9, "to": to}, "speed": 0}, {"when": {"after_s": 1}, "speed": 9}]
        scenario = Scenario(map=NOWHERE, agents=[{"track": 0, "actions": actions}, {"name": "leaver", "track": 1}])
        assert branch_log(scenario, scene, 1.5).agents == scenario.agents
        later = branch_log(scenario, scene, 2.5)
        assert [each.actions for each in later.agents] == [scenario.agents[0].actions[:1]]
        assert dropped_between(scenario, later).startswith("Dropped 1 track change and 2 actions ")


def test_a_branch_starts_where_its_rollout_was_and_can_be_saved(tmp_path):
    scenario = Scenario(
        map="builtin:boulevard",
        parameters={"red": [5, 25]},
        traffic=(8, 4, 2),
        keep_populated=True,
        signals=[{"at": (-87, -7), "programme": [["red", "$red"], ["green", 20], ["yellow", 3]]}],
        regions=[{"name": "gate", "type": "pedestrian", "count": 2, "polygon": [(0, -17), (9, -17), (9, -15)]}],
        flows=[{"name": "in", "from": (-250, -7), "per_hour": 1500, "style": "cautious"}],
    )
    r = fan_out(scenario, "idm", rollouts=2, seconds=12)
    shred.save(shred.branch(scenario, r, 11.5, rollout=1), tmp_path / "branch.yaml")
    branch = shred.load(tmp_path / "branch.yaml")
    again = fan_out(branch, "idm", rollouts=1, seconds=0)
    assert states(again, 0, 0) == pytest.approx(states(r, 1, 115), abs=0.006)
    assert lights_shown(branch, again, 0, 0) == lights_shown(scenario, r, 1, 115)
    assert [flow.per_hour for flow in again.flows] == pytest.approx([flow.per_hour for flow in r.flows], abs=0.05)
    assert next(a for a in branch.agents if a.name == "in #1").style == "cautious" and not branch.regions


def test_a_branch_from_a_logs_rollout_keeps_its_tracks_and_its_lights(waymo):
    scenario = shred.branch(waymo, log_time_s=4)
    r = fan_out(scenario, rollouts=2, seconds=1.5)
    branch = shred.branch(scenario, r, 1.5, 1)
    again = fan_out(branch, rollouts=2, seconds=0)
    assert states(again, 1, 0) == pytest.approx(states(r, 1, 15), abs=0.011)
    assert lights_shown(branch, again, 1, 0) == lights_shown(scenario, r, 1, 15)
    assert np.array_equal(again.has_goal[0], r.has_goal[1, r.valid[1, :, 15]])
    assert "realism" in shred.score(scenario, r)
    assert "realism" not in shred.score(branch, fan_out(branch, rollouts=2, seconds=0.2)), "its log is 1.5 s behind"


def test_a_branch_goes_on_with_the_waypoints_and_actions_that_are_left():
    actions = [
        {"when": {"time_s": 1}, "lane_change": {"side": "right", "seconds": 4}},
        {"when": {"time_s": 2}, "speed": {"to_mps": 4, "seconds": 3}},
        {"when": {"after_s": 1}, "speed": {"to_mps": 8, "rate_mps2": 2}},
        {"when": {"time_s": 9}, "controller": "idm"},
    ]
    goal = {"waypoints": [(-140, -5.25), (-50, -5.25), (0, -5.25)], "then": "stop"}
    cars = agent(0, -1.75, speed=10, controller="script", actions=actions), agent(-150, -5.25, speed=10, goal=goal)
    scenario, road = Scenario(map=NOWHERE, agents=cars), straight_road()
    r = fan_out(scenario, "idm", rollouts=1, seconds=9, scene=road)
    for step, kinds in ((30, ["path", "speed", "speed", "controller"]), (55, ["speed", "controller"])):
        branch = branch_rollout(scenario, road, r, 0, step)
        assert [action.kind for action in branch.agents[0].actions] == kinds
        assert branch.agents[0].actions[-1].when.time_s == 9 - step / 10
        assert branch.agents[1].goal.points == ((-50, -5.25), (0, -5.25)) and branch.agents[1].goal.stop
        again = fan_out(branch, "idm", rollouts=1, seconds=9 - step / 10, scene=road)
        assert again.position[0, :, :, :2] == pytest.approx(r.position[0, :, step:, :2], abs=0.5)
