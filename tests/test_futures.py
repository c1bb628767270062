"""Futures that differ in kind: driveways, pulling out, turning back, and what a logged history says of them."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from builders import NOWHERE, Bench, action, agent, line, logged, straight_road
from shred_learn.rollout.fanout import fan_out
from shred_sim.engine.compile.compiled_map import compile_map
from shred_sim.engine.map_tables import DRIVEWAY_RADIUS_M
from shred_sim.engine.settings import SimSettings
from shred_sim.engine.state import Growth
from shred_sim.events import Event
from shred_sim.scenario.model import Agent, Controller, Goal, Scenario
from shred_sim.scenario.parameters import Range
from shred_sim.scene.geometry import with_height
from shred_sim.scene.model import AgentType, Ground, GroundKind, Lane, LaneKind, Light, RoadMap, Scene, Signal, StopSign
from test_right_of_way import crossroads

CAR, WALKER, CYCLIST = AgentType.VEHICLE, AgentType.PEDESTRIAN, AgentType.CYCLIST
OUTER, KERB = -5.25, -7.0
SIGNED = straight_road(stop_signs=(StopSign(np.array([0.0, KERB, 0.0]), (3,)),))
ALWAYS = {"driveway_chance": 1.0}


def with_driveway(depth_m=10.0, width_m=4.0, kind=GroundKind.DRIVEWAY):
    """On the south side of the straight road, about x = 50."""
    corners = np.array([(-0.5, 0), (0.5, 0), (0.5, -1), (-0.5, -1)]) * (width_m, depth_m) + (50, KERB)
    return straight_road(grounds=(Ground(kind, with_height(corners)),))


def play(scene, *agents, seconds, rollouts=8, **fields):
    return fan_out(Scenario(map=NOWHERE, agents=agents, **fields), rollouts=rollouts, seconds=seconds, scene=scene)


def states(scene, *agents, worlds=200, **fields):
    return Bench(scene, *agents, worlds=worlds, **fields).env.agents.read()


def test_one_node_of_the_kerb_lane_leads_up_the_middle_of_a_driveway():
    compiled = compile_map(with_driveway(10.5, 9.0))
    (fork,) = compiled.nodes[compiled.nodes["driveway_m"] > 0]
    assert compiled.frame.out_of(fork["xy"]) == pytest.approx((50 - DRIVEWAY_RADIUS_M, OUTER), abs=1.01)
    assert fork["driveway_m"] == pytest.approx(OUTER - KERB + 10)


@pytest.mark.parametrize("shape", [{"depth_m": 3.0}, {"width_m": 1.8}, {"kind": GroundKind.OTHER}], ids=str)
def test_ground_that_no_car_fits_into_is_no_driveway(shape):
    assert not compile_map(with_driveway(**shape)).nodes["driveway_m"].any()


def test_a_route_takes_a_driveway_only_if_it_is_free_in_reach_and_for_the_policy():
    def taken(*others, x=20, speed=6, settings=None, **fields):
        car = agent(x, OUTER, speed=speed, ranges=ALWAYS, **fields)
        return (
            states(with_driveway(), car, *others, worlds=20, settings=settings)[:, 0]["route"]["exit_s"] < 60
        ).mean()

    assert taken() > 0.8  # a few change lane first
    assert taken(agent(50, -13, 90, controller=Controller.STILL)) == 0
    assert taken(x=35, speed=12) == 0
    assert taken(controller=Controller.IDM) == 0
    assert taken(settings=SimSettings(traffic_sense=False, manoeuvres=False)) == 0


@pytest.mark.parametrize("taken", [True, False])
def test_a_driveway_that_a_route_comes_to_later_must_be_free_too(taken):
    others = [agent(50, -13, 90, controller=Controller.STILL)] * taken
    env = Bench(with_driveway(), agent(-75, OUTER, speed=8, ranges=ALWAYS), *others, worlds=20).env
    assert not env.agents.read()["route"]["turn_off_s"].any()
    for _ in range(30):
        env.step(torch.full((env.policy_rows,), action(), dtype=torch.int32))
    assert env.agents.read()["route"]["turn_off_s"].any() != taken


def test_a_car_leaves_the_map_by_a_driveway_and_is_not_off_road():
    r = play(with_driveway(), agent(35, OUTER, speed=4, ranges=ALWAYS), seconds=8)
    ends = r.position[np.arange(8), 0, r.last_step[:, 0], :2]
    assert not r.valid[:, 0, -1].any() and not (r.events & Event.OFF_ROAD).any()
    assert ends == pytest.approx(np.tile((50, -15), (8, 1)), abs=1.5)


def test_a_logged_car_that_crawls_may_come_to_rest_in_a_driveway_and_a_fast_one_hardly():
    r = play(logged((35, OUTER, 3, 0, CAR), road=with_driveway()), seconds=10, rollouts=40)
    turned = r.position[:, 0, -1, 1] < KERB - 5
    assert 0.05 < turned.mean() < 0.4 and r.valid[:, 0].all()
    assert np.abs(r.position[turned, 0, -1, :2] - r.position[turned, 0, -5, :2]).max() < 0.2
    assert (states(logged((-30, OUTER, 10, 0, CAR), road=with_driveway()))["route"]["end_s"] < 200).mean() < 0.02


def test_a_car_that_slows_for_a_stop_sign_is_no_likelier_to_take_a_driveway():
    def chance(road):
        return Bench(logged((-10, OUTER, 5, -1, CAR), road=road)).state()["parameters"]["driveway_chance"]

    assert chance(straight_road()) > 0.1 and chance(SIGNED) < 0.01


def test_a_logged_car_that_is_leaving_the_road_goes_on_and_stops_but_one_coming_out_joins_either_way():
    inward = states(logged((50, -8, 2, 0, CAR), heading_deg=-90))["route"]
    assert (inward["growth"] == Growth.STRAIGHT).all() and 10 <= inward["end_s"].min() < inward["end_s"].max() <= 22
    bench = Bench(logged((50, 7, 1, 0, CAR), heading_deg=-90), worlds=200)
    eastward = bench.env.scenarios[0].map.nodes["forward"][bench.env.agents.read()["navigation"]["node"], 0] > 0
    assert 0.1 < eastward.mean() < 0.5


def test_a_parked_car_seldom_pulls_out_unless_it_stirs_more_than_the_others():
    def shares(noise_mps):
        cars = [(x, -7.5, noise_mps, 0, CAR) for x in (-100, -80, -60)] + [
            (0, -7.5, 0.2, 0, CAR),
            (0, -30, 0.2, 0, CAR),
        ]
        pulls_out = states(logged(*cars), worlds=300)["goal"]["pulls_out_at"] > 0
        return pulls_out[:, :3].mean(), *pulls_out[:, 3:].mean(axis=0)

    quiet, stirring, far_from_lanes = shares(0.0)
    assert 0 < quiet < 0.03 and stirring == pytest.approx(0.5, abs=0.1) and far_from_lanes == 0
    assert shares(0.15)[1] < 0.04


def test_a_car_that_pulls_out_gets_into_its_lane_and_the_others_stay():
    r = play(logged((-100, -7.5, 0, 0, CAR), (-80, -7.5, 0, 0, CAR), (0, -7.5, 0.1, 0, CAR)), seconds=12, rollouts=12)
    x, y = r.position[:, 2, -1, :2].T
    assert 0 < (x > 10).sum() < 12 and (y[x > 10] > OUTER - 1).all() and (x[x <= 10] < 1).all()


def test_drivers_share_a_temper_and_each_still_spans_its_range():
    own = states(logged((-100, -1.75, 10, 0, CAR), (0, -1.75, 10, 0, CAR)), worlds=400)["parameters"]
    factors = own["speed_factor"]
    assert (
        0.6 < np.corrcoef(factors.T)[0, 1] < 0.95 and np.corrcoef(factors[:, 0], own["time_gap_s"][:, 0])[0, 1] < -0.9
    )
    assert np.percentile(factors, [10, 50, 90]) == pytest.approx(0.85 + 0.45 * np.array([0.1, 0.5, 0.9]), abs=0.03)


def test_only_the_head_of_a_queue_waits_for_a_reason_of_its_own():
    waits = states(logged((0, OUTER, 0, 0, CAR), (-7, OUTER, 0, 0, CAR)))["goal"]["halt_s"] > 0
    assert waits.mean(axis=0) == pytest.approx((0.5, 0), abs=0.1) and not waits[:, 1].any()


@pytest.mark.parametrize(("speed", "turn_radps", "least", "most"), [(4, -0.45, 0.8, 1), (14, 0, 0, 0.05)])
def test_just_past_a_fork_the_arc_and_the_speed_tell_which_lane_a_car_is_on(speed, turn_radps, least, most):
    angles = np.linspace(0, np.pi / 2, 30)
    turn = Lane("turn", LaneKind.STREET, with_height(9 * np.column_stack([np.sin(angles), np.cos(angles) - 1])), 14.0)
    road = Scene("fork", RoadMap((Lane("on", LaneKind.STREET, line((0, 0), (80, 0)), 14.0), turn)))
    bench = Bench(logged((0.5, 0, speed, 0, CAR), road=road, turn_radps=turn_radps), worlds=100)
    state = bench.env.agents.read()
    assert least <= (bench.env.scenarios[0].map.nodes["bend_mps"][state["navigation"]["node"]] < 10).mean() <= most
    assert state["kinematics"]["lateral_accel"] == pytest.approx(speed * turn_radps, abs=1e-3)


def test_a_stop_sign_lets_go_of_one_who_has_just_stood_or_who_rolls_slowly_enough():
    def halts(speed, accel, rolling_mps):
        ranges = {CAR: {"rolling_stop_mps": Range(rolling_mps, rolling_mps)}}
        return Bench(logged((-4, OUTER, speed, accel, CAR), road=SIGNED), ranges=ranges).state()["navigation"]["halts"]

    assert [halts(1.5, 0, 0), halts(1.5, 1.5, 0), halts(1.5, 0, 1), halts(1.5, 0, 2)] == [1, 0, 1, 0]


def test_a_chance_that_the_author_sets_to_zero_holds_after_a_log_start():
    def shares(ranges, **keys):
        own = states(logged((0, OUTER, 0, 0, CAR)), Agent(name="car", track="0", **keys), ranges={CAR: ranges})
        return (own["goal"]["halt_s"] > 0).mean(), (own["parameters"]["rolling_stop_mps"] > 1).mean()

    assert shares({}) == pytest.approx((1 / 2, 2 / 3), abs=0.1)
    assert shares({"pause_chance": 0, "rule_breaking": 0}) == (0, 0)
    assert shares({}, style="cautious")[1] == 0 < shares({}, style="reckless")[1]


def test_logged_pedestrians_side_by_side_share_their_draws():
    people = logged((0, 5, 1.2, 0, WALKER), (0, 5.9, 1.3, 0, WALKER), (0.9, 5, 2, 0, WALKER), (9, 5, 1.2, 0, WALKER))
    state = states(people, worlds=10)
    keys, paces = state["life"]["party_key"], state["parameters"]["speed_limit_mps"]
    assert (keys == keys[:, :1]).mean(axis=0).tolist() == [1, 1, 0, 0] and len(set(keys[:, 0])) == 10
    assert paces[:, 1] / paces[:, 0] == pytest.approx(1.3 / 1.2, abs=1e-4)


def test_some_pedestrians_turn_back_after_a_pause_and_none_without_one():
    def back(pause_chance):
        ranges = {"pause_chance": pause_chance, "goal_distance_m": 5.0}
        x = play(straight_road(), agent(0, 5.1, 0, 1.3, WALKER, ranges=ranges), seconds=20, rollouts=24).position[
            :, 0, :, 0
        ]
        return (x.max(axis=1) - x[:, -1] > 2).mean()

    assert 0.1 < back(1.0) < 0.6 and back(0.0) == 0


def test_a_cyclist_who_crosses_the_road_turns_into_a_lane_before_the_kerb():
    road = straight_road()
    wide = replace(road, map=replace(road.map, road_edges=(line((-200, -18), (200, -18)), road.map.road_edges[1])))
    r = play(logged((-100, -15, 4, 0, CYCLIST), road=wide, heading_deg=80), seconds=10)
    assert not (r.events & Event.OFF_ROAD).any() and (np.abs(r.position[:, 0, -1, 0] + 100) > 12).all()


def red_from_the_west():
    road = crossroads()
    line_lane = next(k for k, lane in enumerate(road.lanes) if lane.id == "w line")
    red = Signal(line_lane, road.lanes[line_lane].points[0], ((Light.RED, 60.0),))
    return Scene("red", replace(road, signals=(red,), driving_side=1))


@pytest.mark.parametrize(("to", "chance", "turns"), [((-2, -60), 1, True), ((-2, -60), 0, False), ((60, -2), 1, False)])
def test_a_turn_on_red_is_to_the_kerb_side_after_a_stop_and_breaks_no_rule(to, chance, turns):
    car = agent(-45, -2, 0, 7, goal=Goal.at(*to), ranges={"turn_on_red_chance": chance})
    r = fan_out(Scenario(map=NOWHERE, agents=(car,)), rollouts=4, seconds=18, scene=red_from_the_west())
    assert ((r.position[:, 0, -1, 0] > -10) == turns).all() and (r.speed[:, 0].min(axis=1) < 0.3).all()
    assert not (r.events & (Event.RED_LIGHT | Event.STOP_LINE)).any()


def test_a_turn_on_red_without_a_stop_runs_the_red():
    car = agent(-25, -2, 0, 5, goal=Goal.at(-2, -60), ranges={"turn_on_red_chance": 1})
    bench = Bench(red_from_the_west(), car)
    bench.step(times=60)
    assert (bench.rollouts.events & Event.RED_LIGHT).any()


@pytest.mark.parametrize("allowed", [False, True])
def test_logged_cars_turn_on_red_only_where_the_log_is_from_a_place_that_allows_it(allowed):
    scene = logged((0, OUTER, 5, 0, CAR))
    own = states(replace(scene, log=replace(scene.log, turns_on_red=allowed)))
    assert ((own["parameters"]["turn_on_red_chance"] > 0) == allowed).all()
