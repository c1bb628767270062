"""What actions do and when they fire, against values worked out by hand. Cars are 4 by 2 m."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from builders import Bench, agent, logged, mirrored, straight_road
from shred_sim.errors import InputError
from shred_sim.events import Event
from shred_sim.scenario.model import Agent, Region
from shred_sim.scene.formats import read_scene
from shred_sim.scene.model import AgentType, Lane, LaneKind, Light, RoadMap, Scene, Signal

ROAD, INNER, OUTER = straight_road(), -1.75, -5.25
WALKER, CYCLIST = AgentType.PEDESTRIAN, AgentType.CYCLIST


def scripted(x, y, speed, *actions, heading_deg=0.0, name="it", **fields):
    return agent(x, y, heading_deg, speed, name=name, controller="script", actions=actions, **fields)


def played(*agents, steps=60, scene=ROAD, **fields):
    bench = Bench(scene, *agents, **fields)
    bench.step(times=steps)
    return bench.rollouts


def fired_s(r):
    return [float(report.fired_s[0]) for report in r.actions]


def complaints(r):
    return [str(remark) for remark in r.remarks if remark.key == "actions"]


def xy(r, k=0):
    return r.position[0, k, :, :2]


def arc(radius_m, first_deg=-90, last_deg=130):
    angles = np.radians(np.linspace(first_deg, last_deg, 400))
    return np.column_stack([radius_m * np.cos(angles), radius_m * np.sin(angles), 0 * angles])


@pytest.fixture(scope="module")
def bend():
    """Two lanes that turn left, 40 and 43.5 m from the origin."""
    lanes = (
        Lane("in", LaneKind.STREET, arc(40), 15.0, (), (), (1,)),
        Lane("out", LaneKind.STREET, arc(43.5), 15.0, (), (0,)),
    )
    return Scene("bend", RoadMap(lanes, (arc(46), arc(37.5)[::-1]), driving_side=1))


def on_bend(radius_m, metres, speed, *actions, **fields):
    angle = np.radians(-80) + metres / radius_m
    x, y = radius_m * np.cos(angle), radius_m * np.sin(angle)
    return scripted(x, y, speed, *actions, heading_deg=np.degrees(angle) + 90, **fields)


def test_a_script_keeps_its_speed_and_its_place_in_the_lane_or_else_its_heading(bend):
    r = played(scripted(-50, INNER + 0.6, 12), scripted(0, -20, 2, heading_deg=45, name="off"))
    assert xy(r)[-1] == approx([22, INNER + 0.6], abs=0.01)
    assert xy(r, 1)[-1] == approx([12 / 2**0.5, -20 + 12 / 2**0.5], abs=0.01)
    assert r.controller == ("script", "script") and r.scripted.all() and "2 scripted" in r.caption
    r = played(on_bend(40, 0, 14), scene=bend)
    assert np.linalg.norm(xy(r), axis=1) == approx(40, abs=0.06)
    assert r.heading[0, 0, -1] - r.heading[0, 0, 0] == approx(14 * 6 / 40, abs=0.01)


def test_a_script_climbs_with_its_lane():
    ramp = np.linspace((-100, 0, 0), (100, 0, 20), 41)
    edges = np.add(ramp, (0, -3, 0)), np.add(ramp[::-1], (0, 3, 0))
    r = played(scripted(-90, 0, 25), scene=Scene("ramp", RoadMap((Lane("up", LaneKind.STREET, ramp, 25.0),), edges)))
    assert r.position[0, 0, 5:, 2] - 0.8 == approx((xy(r)[5:, 0] + 100) / 10, abs=0.1)


def test_speed_changes_at_its_rate_and_after_counts_from_its_end():
    brake = {"when": {"time_s": 1}, "speed": {"to_mps": 0, "rate_mps2": 6}}
    bench = Bench(ROAD, scripted(-50, INNER, 12, brake, {"when": {"after_s": 1}, "speed": {"to_mps": 4, "seconds": 2}}))
    bench.step(times=15)
    assert (bench.value("speed"), bench.value("accel")) == approx((9, -6), abs=1e-3)
    bench.step(times=45)
    r = bench.rollouts
    assert fired_s(r) == [1, 4]
    assert r.speed[0, 0, [10, 30, 40, 50, 60]] == approx([12, 0, 0, 2, 4], abs=1e-3)
    assert xy(r)[[30, 60], 0] == approx([-50 + 12 + 12, -50 + 24 + 4], abs=0.01)


@pytest.mark.parametrize("how", [{"seconds": 2.5}, {"sideways_mps": np.pi * 3.5 / 5}])
def test_a_lane_change_is_half_a_cosine(how):
    back = {"when": {"after_s": 0.5}, "lane_change": "left"}
    r = played(
        scripted(-50, INNER, 20, {"when": {"time_s": 1}, "lane_change": {"side": "right", **how}}, back), steps=80
    )
    assert xy(r)[10:36, 1] == approx(INNER - 1.75 * (1 - np.cos(np.linspace(0, np.pi, 26))), abs=0.01)
    assert fired_s(r) == [1, 4] and xy(r)[70:, 1] == approx(INNER, abs=0.01)
    velocity = r.speed[0, 0, :, None] * np.column_stack([np.cos(r.heading[0, 0]), np.sin(r.heading[0, 0])])
    assert np.diff(xy(r), axis=0) / 0.1 == approx((velocity[1:] + velocity[:-1]) / 2, abs=0.03)


def test_right_is_the_drivers_right_in_left_hand_traffic():
    r = played(scripted(-50, -OUTER, 20, {"lane_change": "right"}), scene=mirrored(ROAD))
    assert xy(r)[-1, 1] == approx(-INNER, abs=0.01)


def test_a_lane_change_on_a_bend_and_while_braking(bend):
    r = played(on_bend(40, 0, 14, {"lane_change": "right"}, {"speed": {"to_mps": 8, "seconds": 3}}), scene=bend)
    assert fired_s(r) == [0, 0] and r.speed[0, 0, 30] == approx(8, abs=1e-3)
    assert np.linalg.norm(xy(r), axis=1)[[15, 30, 60]] == approx([41.75, 43.5, 43.5], abs=0.12)


@pytest.mark.parametrize(
    ("when", "expected_s"),
    [
        ({"gap_m": 20, "to": "car"}, 2.6),  # 46 m between bumpers, closing at 10 m/s
        ({"ttc_s": 1.5, "to": "car"}, 3.1),
        ({"distance_m": 12.5, "to": "car"}, 3.8),  # 12 m ahead and 3.5 m aside
        ({"enters": "zone"}, 2.1),
        ({"enters": "zone", "who": "car"}, 3.6),
        ({"time_s": 9}, np.nan),
    ],
)
def test_triggers(when, expected_s):
    zone = Region(name="zone", count=0, area=[(-29.5, -7), (0, -7), (0, 0), (-29.5, 0)])
    action = {"when": when, "ranges": {"time_gap_s": 1}}
    bystander = agent(-45, OUTER, speed=10)
    r = played(scripted(-50, INNER, 10, action), agent(-100, OUTER, speed=20, name="car"), bystander, regions=(zone,))
    assert fired_s(r) == approx([expected_s], nan_ok=True)
    assert any("never fired in 6 s" in line for line in r.warnings) == np.isnan(expected_s)


@pytest.mark.parametrize("leads", [False, True])
def test_a_gap_runs_along_the_bend(bend, leads):
    """From 96 m at 10 m/s. As the crow flies, the centres are 76 m apart from the start."""
    action = {"when": {"gap_m": 80.5, "to": "other"}, "speed": 0}
    places = ((100, 0), (0, 10)) if leads else ((0, 10), (100, 0))
    r = played(on_bend(40, *places[0], action), on_bend(40, *places[1], name="other"), scene=bend, steps=20)
    assert fired_s(r) == [1.6]


def test_time_to_collision_for_one_who_stands_beside_the_road():
    child = scripted(0, -9, 0, {"when": {"ttc_s": 2, "to": "car"}, "speed": 2}, heading_deg=90, kind=WALKER)
    assert fired_s(played(child, agent(-52.4, OUTER, speed=10, name="car"))) == [3]


def test_lights():
    programme = ((Light.RED, 2.0), (Light.GREEN, 2.0), (Light.YELLOW, 9.0))
    scene = straight_road(signals=(Signal(1, np.array([0, INNER, 0.0]), programme),))
    own = scripted(-40, INNER, 0, {"when": {"light": "green"}, "speed": 5}, {"when": {"light": "changes"}, "speed": 0})
    walker = scripted(0, -9, 0, {"when": {"light": "yellow", "at": [0, -2]}, "speed": 1}, kind=WALKER, name="walker")
    assert fired_s(played(own, walker, scene=scene, signal_time_s=0)) == [2, 4, 4]


def test_a_walker_takes_a_path_at_its_points_speeds():
    path = [[0, -10, 2], [0, -14], [6, -14, 0]]
    walker = scripted(-4, -10, 0, {"path": path}, {"when": {"after_s": 0}, "goal": "none"}, kind=WALKER)
    r = played(walker, steps=90)
    for point in path:
        assert np.linalg.norm(xy(r) - point[:2], axis=1).min() < 0.15
    assert r.speed[0, 0, [7, 50, 90]] == approx([2, 2, 0]) and xy(r)[-1] == approx([6, -14], abs=0.02)
    assert fired_s(r)[1] == approx(14 / 2 + 2 / 3, abs=0.15)  # a third of a second is lost at either end


def test_a_car_that_is_already_along_its_path_does_not_go_back():
    path = [[-50, INNER], [-40, INNER], [-10, INNER], [10, 1.75], [50, 1.75]]
    r = played(scripted(-50, INNER, 10, {"when": {"time_s": 2}, "path": path}), steps=80)
    assert (np.diff(xy(r)[:, 0]) > 0.95).all() and xy(r)[-1, 1] == approx(1.75, abs=0.01)


def test_a_script_turns_towards_its_goal_and_can_meet_somebody_beyond_the_turn():
    meet = {"meet": {"point": [0, 30], "with": "walker"}}
    car = scripted(-150, 0, 15, meet, goal={"point": [0, 60]})
    walker = scripted(14, 30, 1, heading_deg=180, kind=WALKER, name="walker")
    r = played(car, walker, scene=read_scene("builtin:test-track/junction"), steps=140)
    assert xy(r)[-1] == approx([0, 30], abs=0.1) and not complaints(r)


def test_a_car_keeps_to_a_drawn_arc_and_then_goes_straight_on():
    path = arc(9, -90, 0)[::19, :2] + (0, INNER + 9)
    r = played(scripted(-10, INNER, 5, {"path": [*path.tolist(), [9, 12]]}), steps=70)
    turning = (xy(r)[:, 0] > 0) & (xy(r)[:, 1] < INNER + 9)
    assert np.linalg.norm(xy(r)[turning] - (0, INNER + 9), axis=1) == approx(9, abs=0.1)
    assert xy(r)[-1] == approx([9, INNER + 9 + 35 - 10 - 4.5 * np.pi], abs=0.15)


@pytest.mark.parametrize(
    "car_does", [[], [{"when": {"time_s": 2}, "speed": 6}], [{"speed": {"to_mps": 15, "rate_mps2": 1}}]]
)
def test_a_meeting_holds_whatever_the_other_does(car_does):
    meet = {"meet": {"point": [0, OUTER], "with": "car"}}
    r = played(
        scripted(0, -30, 4, meet, heading_deg=90, kind=CYCLIST),
        scripted(-50, OUTER, 10, *car_does, name="car"),
        steps=80,
    )
    assert np.interp(0, xy(r, 1)[:, 0], xy(r)[:, 1]) == approx(OUTER, abs=0.1)
    assert not complaints(r)


@pytest.mark.parametrize(("side", "percent"), [(-1, 25), (1, 25), (-1, 75)])
def test_a_meeting_with_the_policys_car_at_a_share_of_its_front(side, percent):
    meet = {"point": [0, INNER], "with": "car", "impact_percent": percent, "speed_mps": 1.5, "rate_mps2": 1.125}
    walker = scripted(0, INNER + 4 * side, 0, {"meet": meet}, heading_deg=-90 * side, kind=WALKER)
    r = played(walker, agent(-52.4, INNER + 0.2, speed=10, name="car"))
    assert xy(r)[50] == approx([0, INNER + 0.2 + side * (1 - percent / 50)], abs=0.02)
    assert r.speed[0, 0, [10, 50, 60]] == approx([0, 1.5, 1.5], abs=0.01)
    assert (r.events[0, 1] & Event.COLLISION > 0).argmax() in (50, 51)


def test_one_who_is_given_way_to_goes_on_and_one_who_is_too_late_says_so():
    meet = {"meet": {"point": [0, INNER], "with": "car", "speed_mps": 1.5}}
    car = scripted(-40, INNER, 10, {"when": {"time_s": 2.5}, "speed": {"to_mps": 0, "rate_mps2": 8}}, name="car")
    r = played(scripted(0, -6, 0, meet, heading_deg=90, kind=WALKER), car, steps=120)
    assert xy(r)[-1, 1] > 2 and not complaints(r)
    r = played(scripted(0, -30, 0, meet, heading_deg=90, kind=WALKER), replace(car, actions=()))
    assert r.actions[0].failed.all() and "action 1 missed its meeting" in complaints(r)[0]


def test_the_script_takes_over_from_the_policy_and_hands_back():
    actions = [
        {"when": {"time_s": 1}, "speed": {"to_mps": 4, "rate_mps2": 6}},
        {"when": {"after_s": 1}, "controller": "policy"},
    ]
    bench, valid, first = Bench(ROAD, agent(-50, INNER, speed=10, actions=actions)), [], []
    for _ in range(40):
        bench.step((0, 0) if len(valid) < 10 else (4, 0))
        valid.append(int(bench.env.output.valid[0])), first.append(int(bench.env.output.first[0]))
    r = bench.rollouts
    assert r.controller == ("policy+script",) and np.flatnonzero(r.scripted[0, 0]).tolist() == list(range(11, 32))
    assert r.speed[0, 0, [10, 20, 31]] == approx([10, 4, 4], abs=1e-3) and r.speed[0, 0, 40] > 4.5
    assert valid == [1] * 10 + [0] * 20 + [1] * 10 and np.flatnonzero(first).tolist() == [30]


def test_a_goal_and_ranges_are_kept_for_whoever_drives_later():
    actions = [
        {"path": [[-60, -12], [-45, OUTER], [-35, OUTER]]},
        {"goal": {"point": [10, OUTER], "then": "stop"}},
        {"ranges": {"speed_limit_mps": 6}},
        {"when": {"time_s": 6}, "controller": "idm"},
    ]
    r = played(scripted(-80, -12, 8, *actions), steps=250)
    assert r.controller == ("script+idm",) and r.speed[0, 0, 60] == 8 and 5 < r.speed[0, 0, 90] < 6.1
    assert xy(r)[-1] == approx([10, OUTER], abs=2) and r.speed[0, 0, -1] == 0 and not complaints(r)


@pytest.mark.parametrize("controller", ["policy", "log"])
def test_a_logged_car_brakes_and_another_watches_its_track(controller):
    scene = logged((-50, INNER, 12, 0, 1), (-70, INNER, 12, 0, 1))
    brake = {"when": {"time_s": 1}, "speed": {"to_mps": 0, "rate_mps2": 6}}
    braking = Agent(name="braking", track=0, controller=controller, actions=[brake])
    behind = Agent(name="behind", track=1, actions=[{"when": {"gap_m": 13, "to": 0}, "lane_change": "right"}])
    r = played(braking, behind, scene=scene)
    assert (
        xy(r)[-1] == approx([-26, INNER], abs=0.02)
        and fired_s(r) == [1, 2]
        and xy(r, 1)[-1, 1] == approx(OUTER, abs=0.02)
    )


def test_a_replayed_agent_keeps_to_its_logged_way():
    scene = logged((-50, -30, 10, 0, 1), turn_radps=0.4)
    r = played(Agent(name="it", track=0, controller="log", actions=[{"speed": 5}]), scene=scene, steps=25)
    assert np.linalg.norm(xy(r) - (-50, -5), axis=1) == approx(25, abs=0.25) and r.heading[0, 0, -1] > 0.5


def test_each_agent_of_a_region_acts_for_itself():
    action = {"when": {"distance_m": 15, "to": "car"}, "speed": 1}
    area, at_rest = [(-20, -12), (20, -12), (20, -10), (-20, -10)], {"start_speed_mps": 0}
    group = Region(name="group", type=WALKER, count=3, area=area, controller="script", ranges=at_rest, actions=[action])
    r = played(agent(-50, OUTER, speed=10, name="car"), regions=(group,), steps=80)
    for report in r.actions:
        near = np.linalg.norm(xy(r) - xy(r, report.agent)[0], axis=1) <= 15
        assert report.fired_s[0] == approx(near.argmax() / 10)
    assert len(set(fired_s(r))) == 3


def test_a_lane_change_that_finds_no_lane_leaves_the_policy_driving():
    r = played(agent(-50, OUTER, speed=10, name="car", actions=[{"lane_change": "right"}]), steps=10)
    assert r.warnings == ["car: action 1 found no lane on that side"] and not r.scripted.any()


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        ([{"lane_change": "left"}], "action 1 of 'it': there is no lane to the left"),
        (
            [{"lane_change": "right"}, {"when": {"after_s": 1}, "lane_change": "right"}],
            "action 2 .*no lane to the right",
        ),
        ([{"when": {"light": "green"}, "speed": 1}], "never fire: the map has no lights"),
        ([{"when": {"gap_m": 1, "to": "it"}, "speed": 1}], "never fire: 'it' is the agent itself"),
        ([{"when": {"gap_m": 1, "to": "gone"}, "speed": 1}], "never fire: 'gone' is removed"),
        ([{"when": {"gap_m": 1, "to": 12}, "speed": 1}], "unknown agent '12'"),
        ([{"when": {"enters": "zone"}, "speed": 1}], "unknown region 'zone'"),
    ],
)
def test_what_cannot_work_is_refused(actions, cause):
    with pytest.raises(InputError, match=cause):
        Bench(ROAD, scripted(-50, INNER, 10, *actions), agent(0, OUTER, name="gone", removed=True))


@pytest.mark.parametrize(
    ("speed", "actions", "cause"),
    [
        (5, [{"speed": 0}, {"controller": "policy"}], "action 1 is cut short"),
        (
            5,
            [{"when": {"time_s": 2}, "speed": 0}, {"when": {"time_s": 1}, "speed": 1}],
            "action 2 cannot fire before 2 s",
        ),
        (5, [{"ranges": {"time_gap_s": 2}}], "action 1 has no effect"),
        (0, [{"path": [[0, 0]]}], "action 1 cannot move it"),
    ],
)
def test_what_is_hardly_meant_is_warned_of(speed, actions, cause):
    assert any(cause in line for line in played(scripted(-50, INNER, speed, *actions), steps=0).warnings)
