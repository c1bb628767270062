"""Joining a lane, parking, reversing, pauses and companions, with given actions."""

import numpy as np
import pytest

from builders import Bench, agent, mirrored, straight_road
from shred_sim.engine.agent_types import STEER_CAP_RAD, WHEELBASE_SHARE
from shred_sim.engine.scenario_tables import GoalMode
from shred_sim.engine.settings import SimSettings
from shred_sim.engine.state import FAR, OWN, ROUTE_POINTS, Manoeuvre
from shred_sim.events import Event
from shred_sim.scenario.model import Goal
from shred_sim.scenario.parameters import Range
from shred_sim.scene.formats import read_scene
from shred_sim.scene.model import AgentType, Light, ParkingBay, Signal
from test_giving_way import PRIORITY, major, minor

ROAD, OUTER, WALKER = straight_road(), -5.25, AgentType.PEDESTRIAN
WITHOUT = SimSettings(manoeuvres=False)
BRAKE, STEADY = (-4, 0), (0, 0)


def manoeuvre(bench):
    return bench.state()["route"]["manoeuvre"]


def first_step_with(bench, event):
    return next(iter(np.flatnonzero(bench.rollouts.events[0, 0] & event)), None)


@pytest.mark.parametrize(
    ("y", "heading_deg", "speed", "joins"),
    [(OUTER, 0, 0, False), (-7.5, 0, 0, True), (-7.5, 0, 8, False), (-10, 90, 0, True), (-10, -90, 0, True)],
    ids=["in lane", "at the kerb", "passing", "in a driveway", "in a bay"],
)
def test_a_car_that_stands_beside_its_lane_or_across_it_has_to_join(y, heading_deg, speed, joins):
    car = agent(-100, y, heading_deg, speed)
    assert manoeuvre(Bench(ROAD, car)) == (Manoeuvre.JOINING if joins else Manoeuvre.NONE)
    assert manoeuvre(Bench(ROAD, car, settings=WITHOUT)) == Manoeuvre.NONE


def test_joining_pays_for_getting_nearer_and_ends_within_a_metre_of_the_lane():
    bench = Bench(ROAD, agent(-100, OUTER - 2.5, 20, 1.4, goal=Goal.at(150, OUTER)))
    nearer_mps = 1.4 * np.sin(np.radians(20))  # so 1.5 m take 3.13 s
    bench.step(times=30)
    assert manoeuvre(bench) == Manoeuvre.JOINING and bench.earned("route") == 0
    assert bench.per_weight("progress") == pytest.approx(2.9 * nearer_mps / 2, abs=0.01)  # from its second step
    bench.step(times=3)
    assert manoeuvre(bench) == Manoeuvre.NONE


@pytest.mark.parametrize(
    ("speed", "aside_m", "heading_deg", "short_m"),
    [(0.7, 0, 0, 0.6), (0.7, 0, None, 2), (2, 0, 0, None), (0.7, 0.8, 0, None), (0.7, 0, 15, None)],
    ids=["parked", "any heading", "too fast", "beside it", "askew"],
)
def test_a_goal_with_a_heading_is_reached_only_slowly_in_place_and_in_line(speed, aside_m, heading_deg, short_m):
    bench = Bench(ROAD, agent(-85, OUTER, 0, speed, goal=Goal.at(-80, OUTER - aside_m, True, heading_deg)))
    assert (manoeuvre(bench) == Manoeuvre.PARKING) == (heading_deg is not None)
    bench.step(times=80)
    step = first_step_with(bench, Event.AUTHORED_GOAL)
    assert (step is None) == (short_m is None)
    if short_m:
        assert bench.rollouts.position[0, 0, step, 0] == pytest.approx(-80 - short_m, abs=0.08)
        assert bench.state()["goal"]["mode"] == GoalMode.NONE


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("right_way", [True, False])
def test_a_goals_heading_is_in_the_maps_own_frame_on_either_side_of_the_road(side, right_way):
    heading_deg = -side * 60
    x, y = -80 + 2 * np.cos(np.radians(heading_deg)), side * -8 + 2 * np.sin(np.radians(heading_deg))
    goal = Goal.at(x, y, True, heading_deg if right_way else -heading_deg)
    bench = Bench(ROAD if side > 0 else mirrored(ROAD), agent(-80, side * -8, heading_deg, 0.5, goal=goal))
    bench.step(times=40)
    assert bench.env.scenarios[0].map.frame.side == side
    assert (first_step_with(bench, Event.AUTHORED_GOAL) is not None) == right_way


@pytest.mark.parametrize(("chance", "taken"), [(1, False), (1, True), (0, False)])
def test_a_car_that_wants_to_park_chooses_a_free_bay(chance, taken):
    scene = straight_road(parking_bays=(ParkingBay(np.array([-60.0, 7.0, 0.0]), np.pi / 2, 5.0, 2.5),))
    car = agent(-10, 1.75, 180, 5, ranges={"parking_chance": chance, "goal_distance_m": 6})
    bench = Bench(scene, car, *[agent(-60, 7, 90, controller="still")] * taken)
    bench.step(times=30)
    goal, parks = bench.state()["goal"], chance and not taken
    assert goal["forward"] == pytest.approx([0, int(parks)], abs=1e-6)
    assert np.allclose(bench.env.scenarios[0].map.frame.out_of(goal["xy"]), (-60, 7), atol=0.01) == parks


@pytest.mark.parametrize(("y", "heading_deg", "side"), [(-9.5, -90, -1), (9.5, 90, 1)])
def test_the_way_out_of_a_bay_is_straight_back_and_then_at_full_lock(y, heading_deg, side):
    bench = Bench(ROAD, agent(-100, y, heading_deg, goal=Goal.at(-100 - side * 50, OUTER if side < 0 else 1.75)))
    bench.step(BRAKE, times=10)
    assert bench.state()["navigation"]["backs_from"] == -1 and bench.earned("route") == 0
    bench.step(BRAKE, times=15)
    assert bench.state()["navigation"]["arc_miss_m"] == pytest.approx(-0.5 * 3**2 / 4) and bench.earned("route") < 0


@pytest.mark.parametrize("gap_m", [2, 30])
def test_backing_up_at_the_kerb_is_progress_only_while_it_lacks_room_to_turn_out(gap_m):
    bench = Bench(ROAD, agent(-100, -7.5), agent(-96 + gap_m, -7.5, controller="still"))
    bench.step(BRAKE, times=10)
    assert bench.state()["navigation"]["gain_mps"] == pytest.approx(-bench.value("speed") * (gap_m < 4), abs=0.2)


def way_in(bench):
    """The route from the agent to its goal, in the map's own frame."""
    state, points = bench.state(), bench.env.routes.read((0, 0))
    points = points[np.arange(state["navigation"]["cursor"], state["route"]["head"] + 1) % ROUTE_POINTS]
    return bench.env.scenarios[0].map.frame.out_of(points["xy"][points["at_s"] < state["goal"]["at_s"] + 0.01])


@pytest.mark.parametrize(("y", "heading_deg"), [(-9.5, -90), (-9.5, -60), (-9.5, -45), (-8, 0), (-14, -90)])
def test_the_way_into_a_bay_is_one_that_a_car_can_steer_and_ends_in_it(y, heading_deg):
    way = way_in(Bench(ROAD, agent(-100, OUTER, 0, 3, goal=Goal.at(-79, y, True, heading_deg))))
    legs = np.diff(way, axis=0)
    headings, lengths = np.arctan2(legs[:, 1], legs[:, 0]), np.linalg.norm(legs, axis=1)
    assert way[0] == pytest.approx((-100, OUTER), abs=0.01) and way[-1] == pytest.approx((-79, y), abs=0.01)
    assert np.degrees(headings[-1]) == pytest.approx(heading_deg, abs=1)
    full_lock = np.tan(STEER_CAP_RAD) / (WHEELBASE_SHARE * 4)
    assert (np.abs(np.diff(headings)) / (0.5 * (lengths[1:] + lengths[:-1]))).max() < full_lock


@pytest.mark.parametrize(
    ("y", "heading_deg", "warning"),
    [
        (-5.9, 0, ""),
        (-6.5, -60, ""),
        (-6.5, 90, "forwards only"),
        (2.4, 180, "cannot reach"),
        (-11, -60, "off the road"),
    ],
    ids=["at the kerb", "nose in", "nose out", "at the far kerb", "on the verge"],
)
def test_a_place_to_park_that_cannot_be_driven_into_is_named(y, heading_deg, warning):
    warnings = Bench(ROAD, agent(-100, OUTER, goal=Goal.at(-70, y, True, heading_deg))).rollouts.warnings
    assert warning in " ".join(warnings) and bool(warnings) == bool(warning)


def test_one_who_does_not_park_goes_to_the_point_whatever_its_heading():
    def end(heading_deg):
        bench = Bench(ROAD, agent(-100, OUTER, 0, 5, controller="idm", goal=Goal.at(-70, -6.5, True, heading_deg)))
        bench.step(times=80)
        return bench.rollouts.position[0, 0, -1].tolist()

    assert end(90) == end(None)


def test_cars_beside_its_bay_neither_block_nor_lead_one_who_parks():
    beside = [agent(-79 + side * 2.5, -9.5, -90, controller="still") for side in (-1, 1)]
    state = Bench(ROAD, agent(-88, OUTER, 0, 3, goal=Goal.at(-79, -9.5, True, -90)), *beside).state()
    assert not state["perception"]["blocked"] and state["lanes"]["gap_ahead"][OWN] == FAR
    assert sorted(state["perception"]["neighbours"][:2]) == [1, 2]


AT_RED = straight_road(signals=(Signal(3, np.array([0.0, OUTER, 0.0]), ((Light.RED, 60.0),)),))


@pytest.mark.parametrize(
    ("scene", "agents", "seconds", "reverses"),
    [
        (ROAD, [agent(-100, OUTER), agent(-95, OUTER)], 10, False),
        (PRIORITY, [major(-4), minor(0)], 7, False),
        (PRIORITY, [major(-4), minor(0)], 10, True),
        (AT_RED, [agent(-4, OUTER, goal=Goal.at(150, OUTER))], 10, False),
        (ROAD, [agent(-100, -10, -90)], 2, True),
        (ROAD, [agent(-100, OUTER), agent(-95, OUTER, controller="still")], 2, True),
    ],
    ids=["in a queue", "held up", "stuck", "at a red light", "in a bay", "behind an obstacle"],
)
def test_a_car_reverses_only_with_a_reason(scene, agents, seconds, reverses):
    bench = Bench(scene, *agents)
    bench.step(BRAKE, times=10 * seconds)
    assert bench.rollouts.speed[0, 0].min() == (-2 if reverses else 0)


def after_its_first_goal(walker):
    bench = Bench(ROAD, walker)
    while not bench.state()["life"]["events"] & Event.GOAL:
        bench.step()
        assert bench.state()["life"]["age"] < 150
    return bench


@pytest.mark.parametrize("chance", [0, 1])
def test_a_pedestrian_who_pauses_is_paid_for_standing_until_the_pause_ends(chance):
    bench = after_its_first_goal(agent(-50, 5, 0, 1.2, WALKER, ranges={"pause_chance": chance, "goal_distance_m": 6}))
    pause_s, before = float(bench.state()["goal"]["pause_s"]), bench.per_weight("progress")
    assert 1 <= pause_s <= 15 if chance else pause_s == 0
    bench.step(bench.settings.action_grid(WALKER).size - 1, times=160)
    assert bench.value("speed") == 0 and bench.per_weight("progress") - before == pytest.approx(pause_s, abs=0.11)


def test_a_car_that_pauses_is_to_halt_where_gentle_braking_takes_it():
    bench = after_its_first_goal(agent(100, 1.75, 180, 6, ranges={"pause_chance": 1, "goal_distance_m": 20}))
    goal = bench.state()["goal"]
    assert goal["halt_gap_m"] == pytest.approx(6**2 / 2) and 6 + 1 <= goal["halt_s"] <= 6 + 15
    bench.step(STEADY, times=5)
    assert bench.state()["goal"]["halt_gap_m"] == pytest.approx(18 - 3)
    bench.step(BRAKE, times=round(10 * float(goal["halt_s"])))
    assert bench.state()["goal"]["halt_gap_m"] == FAR


def strollers(chance, settings=None):
    ranges = {WALKER: {"company_chance": Range(chance, chance)}}
    bench = Bench(read_scene("builtin:crossroads"), traffic=(0, 10, 0), ranges=ranges, worlds=8, settings=settings)
    return bench.env.agents.read()[:, :10]


def test_companions_start_side_by_side_with_one_pace_and_one_goal():
    state = strollers(1)
    assert not state["life"]["follows_partner"][:, ::2].any()
    paired = state["life"]["follows_partner"][:, 1::2] > 0
    one, other = state[:, ::2][paired], state[:, 1::2][paired]
    assert paired.mean() > 0.8 and np.array_equal(one["life"]["party_key"], other["life"]["party_key"])
    assert np.array_equal(one["parameters"]["speed_limit_mps"], other["parameters"]["speed_limit_mps"])
    offset = other["kinematics"]["xy"] - one["kinematics"]["xy"]
    assert np.abs((offset * one["kinematics"]["forward"]).sum(axis=1)).max() < 1e-3
    assert 0.95 <= np.linalg.norm(offset, axis=1).min() <= np.linalg.norm(offset, axis=1).max() <= 1.35
    assert (np.linalg.norm(other["goal"]["xy"] - one["goal"]["xy"], axis=1) < 3.5).mean() > 0.8


def test_who_starts_in_company_does_not_depend_on_the_policy():
    assert np.array_equal(*(strollers(0.7, settings)["kinematics"]["xy"] for settings in (None, WITHOUT)))


def test_otherwise_everybody_walks_alone():
    life = strollers(0)["life"]
    assert not life["follows_partner"].any() and len(np.unique(life["party_key"])) == life.size


@pytest.mark.parametrize(("x", "y", "heading_deg"), [(203, OUTER, 90), (205, -12, 0)])
def test_a_car_that_stands_beyond_a_lanes_end_has_not_left_by_it(x, y, heading_deg):
    bench = Bench(ROAD, agent(x, y, heading_deg))
    bench.step(times=3)
    assert bench.rollouts.valid.all() and first_step_with(bench, Event.EXIT) is None
