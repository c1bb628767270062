"""The traffic ahead and beside, the gap that is paid for, and choosing a lane. Cars are 4 m long and want 10 m/s."""

import numpy as np
import pytest

from builders import Bench, agent, overpass, straight_road
from shred_sim.engine.map_tables import LEFT, RIGHT
from shred_sim.engine.settings import SimSettings
from shred_sim.engine.state import FAR, OWN
from shred_sim.scenario.model import Goal
from shred_sim.scene.model import AgentType

ROAD = straight_road()
INNER, OUTER, WEST = -1.75, -5.25, 1.75


def car(x, y, speed, heading_deg=0, **ranges):
    """Its goal keeps its route in its lane."""
    return agent(x, y, heading_deg, speed, ranges={"time_gap_s": 1} | ranges, goal=Goal.at(190, y))


def steady(x, y, speed, heading_deg=0):
    return agent(x, y, heading_deg, speed, controller="constant_velocity")


def test_each_corridor_holds_the_nearest_ahead_and_behind():
    own_lane = steady(-70, OUTER, 6), steady(-55, OUTER, 3), steady(-120, OUTER, 5)
    beside = steady(-85, INNER, 7), steady(-112, INNER, 9), steady(-93, WEST, 8, 180)
    lanes = Bench(ROAD, car(-100, OUTER, 8), *own_lane, *beside).state()["lanes"]
    found = np.array([lanes[name] for name in ("gap_ahead", "speed_ahead", "gap_behind", "speed_behind")]).T
    assert found[[OWN, LEFT, RIGHT]] == pytest.approx(np.array([[26, 6, 16, 5], [11, 7, 8, 9], [FAR, 0, FAR, 0]]), 1e-3)


def test_oncoming_traffic_has_a_negative_speed_and_a_bridge_is_no_corridor():
    lanes = Bench(ROAD, car(-100, INNER, 8), steady(-60, WEST, 7, 180)).state()["lanes"]
    assert (*lanes["gap_ahead"][[LEFT, OWN]], lanes["speed_ahead"][LEFT]) == pytest.approx((36, FAR, -7), 1e-3)
    for scene, gap_m in ((ROAD, 20 - 2 - 1), (overpass(), FAR)):
        lanes = Bench(scene, car(-20, INNER, 8), agent(0, INNER, 90, controller="still")).state()["lanes"]
        assert lanes["gap_ahead"][OWN] == pytest.approx(gap_m, 1e-3)


def following(time_gap_s, extra_m, speed=6.0, **ranges):
    """For a second, on the road with one lane, behind a leader at 6 m/s."""
    leader = steady(100 - 4 - (2 + 6 * time_gap_s + extra_m), WEST, 6, 180)
    bench = Bench(ROAD, agent(100, WEST, 180, speed, ranges={"time_gap_s": time_gap_s} | ranges), leader)
    bench.step(times=10)
    return bench


@pytest.mark.parametrize("time_gap_s", [0.9, 2.6])
def test_the_wanted_time_gap_pays_best(time_gap_s):
    kept, close, far = (following(time_gap_s, extra_m) for extra_m in (0, -2, 2))
    assert [kept.earned(term) for term in ("speeding", "dawdling")] == pytest.approx([0, 0], abs=1e-3)
    assert kept.per_weight("progress") == pytest.approx(0.6 + 0.6 * 0.4, abs=1e-3)  # and a share of what it is denied
    assert close.per_weight("speeding") < -0.01 and close.earned("dawdling") == 0
    assert far.per_weight("dawdling") < -0.1 and far.earned("speeding") == 0
    assert close.reward() < kept.reward() > far.reward()


def test_following_closely_costs_more_the_more_a_collision_would():
    bold, wary = (following(1, 0, collision_weight=weight).per_weight("headway") for weight in (5, 10))
    assert (bold, wary) == pytest.approx([-((1 - 8 / 11) ** 2) * weight / 7.5 for weight in (5, 10)], abs=1e-3)


@pytest.mark.parametrize(("speed", "jerk", "shortfall"), [(10, 0, 0), (9, 0, 0.5), (4, 0, 1.4), (4, 4, 0.2)])
def test_dawdling_is_not_speeding_up_towards_the_allowed_speed(speed, jerk, shortfall):
    bench = Bench(ROAD, car(-100, OUTER, speed, comfort_weight=0.004))
    bench.step((jerk, 0), times=3)
    before = bench.per_weight("dawdling")
    bench.step(times=10)
    assert before - bench.per_weight("dawdling") == pytest.approx(shortfall, abs=1e-3)


@pytest.mark.parametrize(
    "agents",
    [(agent(-100, -10, -90),), (car(-100, OUTER, 0), agent(-94, OUTER, controller="still"))],
    ids=["in a bay", "behind an obstacle"],
)
def test_standing_where_it_could_get_on_is_dawdling_too(agents):
    bench = Bench(ROAD, *agents)
    bench.step(times=10)
    assert bench.per_weight("dawdling") == pytest.approx(-1)


def test_at_the_wanted_gap_the_leaders_speed_is_the_most_that_is_allowed():
    assert following(1.5, 0, 5.7).earned("speeding") == 0 > following(1.5, 0, 6.3).earned("speeding")


@pytest.mark.parametrize(
    ("y", "others", "side"),
    [
        (OUTER, (), 1),
        (INNER, (), -1),  # the oncoming lane is never on offer
        (OUTER, (steady(-85, INNER, 4),), 0),
        (OUTER, (steady(-110, INNER, 10),), 0),
    ],
    ids=["left", "right", "as slow", "no room"],
)
def test_the_lane_beside_is_better_only_if_it_is_faster_and_has_room(y, others, side):
    lanes = Bench(ROAD, car(-100, y, 6), steady(-82, y, 4), *others).state()["lanes"]
    assert lanes["offer_mps"][OWN] == pytest.approx(4 + (14 - 2 - 4) / 8, abs=0.01) and lanes["better_side"] == side


def drifting_left(y, *others, settings=None):
    """At 0.87 m/s, so that it is on the line after 2 s and in the next lane's middle after 4 s."""
    bench = Bench(ROAD, car(-150, y, 10, 5, lane_change_weight=0.5), *others, settings=settings)
    bench.step(times=19)
    assert bench.earned("lane_change") == 0
    bench.step(times=21)
    return bench


def route_y(bench):
    node = bench.env.scenarios[0].map.nodes[bench.state()["navigation"]["node"]]
    return bench.env.scenarios[0].map.frame.out_of(node["xy"])[1]


def test_the_route_follows_a_car_into_the_lane_that_it_chooses_for_one_charge():
    bench = drifting_left(OUTER)
    assert route_y(bench) == pytest.approx(INNER) and abs(bench.state()["navigation"]["offset"]) < 0.5
    assert (bench.earned("lane_change"), bench.earned("give_way")) == (-0.5, 0)


@pytest.mark.parametrize(
    ("y", "side", "sense", "lane_y"),
    [(OUTER, LEFT, True, INNER), (INNER, RIGHT, True, OUTER), (INNER, LEFT, True, INNER), (OUTER, LEFT, False, OUTER)],
    ids=["left", "right", "oncoming", "no traffic sense"],
)
def test_a_signal_moves_the_route_to_the_lane_beside_and_does_not_steer(y, side, sense, lane_y):
    bench = Bench(ROAD, car(-150, y, 10, lane_change_weight=0.5), settings=SimSettings(traffic_sense=sense))
    bench.step(SimSettings().action_grid(AgentType.VEHICLE).signal_actions.start + side)
    bench.step(times=2)
    assert route_y(bench) == pytest.approx(lane_y) and bench.earned("lane_change") == -0.5 * sense
    assert bench.rollouts.position[0, 0, -1, 1] == pytest.approx(y) and bench.value("speed") == pytest.approx(10)


def test_signalling_for_a_lane_with_no_room_costs_more_and_is_not_prevented():
    bench = Bench(ROAD, car(-150, OUTER, 10, lane_change_weight=0.5), steady(-151, INNER, 10))
    bench.step(SimSettings().action_grid(AgentType.VEHICLE).signal_actions.start)
    bench.step()
    assert bench.earned("lane_change") == -1 and route_y(bench) == pytest.approx(INNER)


@pytest.mark.parametrize(("y", "sense"), [(INNER, True), (OUTER, False)], ids=["oncoming", "no traffic sense"])
def test_otherwise_the_route_stays_where_it_was(y, sense):
    bench = drifting_left(y, settings=SimSettings(traffic_sense=sense))
    assert route_y(bench) == pytest.approx(y) and bench.earned("lane_change") == 0
    assert bench.state()["navigation"]["offset"] == pytest.approx(3.5, abs=0.1)


def test_cutting_in_costs_only_within_the_room_that_the_follower_needs():
    close, clear = (drifting_left(OUTER, steady(-150 - 4 - gap_m, INNER, 10)) for gap_m in (4, 9))  # it needs 8 m
    assert close.per_weight("give_way") < -0.25 and clear.earned("give_way") == 0


def test_staying_behind_costs_by_what_the_lane_beside_would_gain():
    bench = Bench(ROAD, car(-100, OUTER, 7), steady(-100 + 4 + 2 + 7, OUTER, 7))
    bench.step(times=10)
    assert bench.per_weight("overtaking") == pytest.approx(-(10 - 7) / (0.4 * 10), abs=0.01)


def test_creeping_on_in_a_queue_costs_as_much_as_a_metre_a_second_too_fast():
    bench = Bench(ROAD, car(-100, OUTER, 0.2), car(-94.5, OUTER, 0))
    bench.step(times=10)
    assert bench.per_weight("speeding") == pytest.approx(-(0.2 + 1) / 20, abs=1e-3)


@pytest.mark.parametrize(("speed", "charged"), [(0.5, True), (5, False)])
def test_at_a_crawl_turned_wheels_cost_before_the_car_has_left_its_route(speed, charged):
    bench = Bench(ROAD, car(-100, OUTER, speed))
    bench.step((0, 4), times=3)
    assert abs(bench.state()["navigation"]["offset"]) < 0.05 and (bench.per_weight("route") < -0.05) == charged
