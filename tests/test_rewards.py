"""Each reward term on a straight road, against its value by hand."""

import numpy as np
import pytest
from msgspec import structs

from builders import Bench, agent, straight_road
from shred_learn.training.config import preset
from shred_sim.engine.settings import SimSettings
from shred_sim.events import Event
from shred_sim.rewards import TERMS
from shred_sim.scenario.model import Controller, Goal
from shred_sim.scene.geometry import with_height
from shred_sim.scene.model import AgentType, Light, Signal, StopSign

PAPER = preset("paper").sim
WALKER, RIDER = AgentType.PEDESTRIAN, AgentType.CYCLIST
STOP_LINE = np.array([0.0, -1.75, 0.0])
CROSSWALK = with_height(np.array([(10, -7), (14, -7), (14, 3.5), (10, 3.5)], float))


def after(steps, *agents, action=(), scene=None, settings=PAPER):
    bench = Bench(scene or straight_road(), *agents, settings=settings)
    bench.step(*action, times=steps)
    return bench


@pytest.mark.parametrize(("other", "factor"), [(AgentType.VEHICLE, 1), (RIDER, 1), (WALKER, 2)])
def test_a_collision_is_charged_once_and_doubly_for_a_pedestrian(other, factor):
    bench = after(
        15,
        agent(-50, -1.75, 0, 10, ranges={"collision_weight": 2}),
        agent(-40, -1.75, kind=other, controller=Controller.STILL),
    )
    assert bench.earned("collision") == pytest.approx(-factor * (2 + 0.1 * 10))


def test_leaving_the_road_is_charged_once():
    assert after(20, agent(-50, -4, -40, 5, ranges={"offroad_weight": 1.5})).earned("offroad") == pytest.approx(-1.5)


def test_lane_terms_of_a_car_beside_the_centre():
    weights = {"lane_align_weight": 0.02, "lane_centre_weight": 0.005, "velocity_weight": 0.0025}
    bench = after(1, agent(-50, -1.75 + 0.8, 10, 5, ranges=weights))
    error = 0.8 + 0.5 * np.sin(np.radians(10))
    assert bench.earned("lane_align") == pytest.approx(0.02 * 0.1 * 0.0025 * (1 - 10 / 90), rel=1e-3)
    assert bench.earned("lane_centre") == pytest.approx(-0.005 * 0.1 * (error - 0.05 * np.exp(0.5 - error)), rel=1e-3)
    assert bench.earned("velocity") == pytest.approx(0.0025 * 0.1 * np.cos(np.radians(10)), rel=1e-3)
    assert bench.earned("survival") == pytest.approx(2.5e-5)
    assert bench.reward() == pytest.approx(sum(bench.earned(term) for term in TERMS), rel=1e-4)


def test_reversing_costs_through_its_own_term_and_through_velocity_alignment():
    weights = {"reverse_weight": 0.005, "lane_align_weight": 0.02, "velocity_align_weight": 0.5}
    bench = after(1, agent(-50, -1.75, ranges=weights), action=[(-15, 0)])
    assert bench.earned("reverse") == pytest.approx(-0.005 * 0.1)
    assert bench.earned("lane_align") == pytest.approx(0.02 * 0.1 * (0.5 * -0.075 + 0.0025), rel=1e-3)


def test_comfort_counts_the_limits_exceeded():
    bench = after(3, agent(-50, -1.75, 0, 10, ranges={"comfort_weight": 0.1}), action=[(-15, 0)])
    assert bench.earned("comfort") == pytest.approx(-0.1 * (1 + 1 + 2))  # jerk each step; 4.5 m/s² in the third


def test_a_pedestrian_pays_for_the_roadway_but_not_for_a_crosswalk_or_the_pavement():
    walkers = [
        agent(x, y, 90, 1, WALKER, ranges={"road_incursion_weight": 2}) for x, y in ((-20, -3), (12, -3), (30, 5))
    ]
    bench = after(5, *walkers, scene=straight_road(crosswalks=(CROSSWALK,)))
    assert [bench.earned("road_incursion", k) for k in range(3)] == pytest.approx([-1.0, 0, 0])


def test_a_cyclist_pays_for_speed_and_earns_for_the_kerb_side():
    weights = {"speed_limit_mps": 5, "speeding_weight": 1, "edge_preference_weight": 0.05}
    bench = Bench(straight_road(), agent(-50, -5.25 - 0.7, 0, 5, RIDER, ranges=weights), settings=PAPER)
    bench.step((2, 0))
    assert bench.earned("speeding") == pytest.approx(-0.1 * 0.2 / 10, rel=1e-3)
    assert bench.earned("edge_preference") == pytest.approx(0.05 * 0.1 * 0.7 / 3.5, rel=1e-3)


@pytest.mark.parametrize(("light", "cost"), [(Light.RED, 3 + 0.1 * 10), (Light.YELLOW, 0), (Light.GREEN, 0)])
def test_only_red_is_a_violation(light, cost):
    bench = after(
        30, agent(-20.5, -1.75, 0, 10), scene=straight_road(signals=(Signal(1, STOP_LINE, ((light, 60.0),)),))
    )
    assert bench.earned("red_light") == pytest.approx(-cost)
    assert np.flatnonzero(bench.rollouts.events[0, 0] & Event.RED_LIGHT).tolist() == [21] * bool(cost)


@pytest.mark.parametrize(("speed", "cost"), [(4.0, 5.0), (0.9, 0.0)])
def test_a_stop_sign_asks_for_a_near_stop(speed, cost):
    bench = after(80, agent(-5, -1.75, 0, speed), scene=straight_road(stop_signs=(StopSign(STOP_LINE, (1,)),)))
    assert bench.rollouts.position[0, 0, -1, 0] > 1
    assert bench.earned("stop_line") == pytest.approx(-cost)


@pytest.mark.parametrize(("speed", "paid"), [(2.5, True), (8.0, False)])
def test_the_papers_map_goals_count_only_below_three_metres_a_second(speed, paid):
    bench = after(100, agent(-150, -1.75, 0, speed, ranges={"goal_distance_m": 8}))
    assert (bench.earned("goal") >= 1) == paid


def test_progress_pays_up_to_the_wanted_speed_and_the_paper_has_none():
    cars = [agent(-180 + 90 * k, -1.75, 0, speed, goal=Goal.at(150, -1.75)) for k, speed in enumerate((0, 5, 10))]
    laptop = after(10, *cars, settings=SimSettings())
    assert [laptop.per_weight("progress", k) for k in range(3)] == pytest.approx([0, 0.5, 1], abs=1e-5)
    assert after(10, *cars).earned("progress", 2) == 0


def test_weights_are_drawn_for_each_agent_from_its_types_range():
    state = Bench(straight_road(), traffic=(10, 10, 5), settings=PAPER, worlds=8).env.agents.read()
    for kind, low, high in ((1, 0, 3), (2, 0.5, 2), (3, 1, 3)):
        drawn = state["parameters"]["collision_weight"][state["body"]["type"] == kind]
        assert low <= drawn.min() < low + 0.3 and high - 0.3 < drawn.max() <= high


def test_homogeneous_rewards_give_everyone_the_vehicles_weights():
    state = Bench(straight_road(), traffic=(0, 10, 0), settings=SimSettings(homogeneous_rewards=True)).env.agents.read()
    vehicles, drawn = SimSettings().resolved(AgentType.VEHICLE), state["parameters"]
    assert drawn["collision_weight"].min() >= vehicles["collision_weight"].low
    assert not drawn["road_incursion_weight"].any() and not drawn["offroad_weight"].any()


@pytest.mark.parametrize("homogeneous", [False, True])
def test_homogeneous_rewards_leave_no_pace_comfort_limit_or_double_cost_to_a_type(homogeneous):
    rider = agent(-100, -5.25, 0, 9, RIDER, ranges={"comfort_weight": 1})
    walker = agent(3, -1.75, kind=AgentType.PEDESTRIAN)
    car = agent(0, -1.75, 0, 10, ranges={"collision_weight": 2})
    bench = Bench(straight_road(), rider, car, walker, settings=structs.replace(PAPER, homogeneous_rewards=homogeneous))
    bench.step((2, 0))  # a jerk of 20 m/s³, which only a cyclist finds comfortable
    assert (bench.earned("speeding") == 0) == homogeneous
    assert bench.earned("comfort") == -homogeneous
    assert bench.earned("collision", 1) == pytest.approx(-3 if homogeneous else -6)


def test_with_homogeneous_rewards_the_pay_for_progress_keeps_nobody_to_their_types_pace():
    agents = agent(-100, -5.25, 0, 2, RIDER), agent(0, 5.1, 0, 1, AgentType.PEDESTRIAN)
    bench = Bench(straight_road(), *agents, settings=SimSettings(homogeneous_rewards=True))
    riding, walking = (float(bench.state(k)["navigation"]["desired_speed"]) for k in range(2))
    assert 8 <= riding <= 10 and 2.4 <= walking <= 3  # from 80% of the lane's or footway's limit, up to their caps
