"""Where an agent's style comes from: its own draws, the wider ranges of training, and a log's history."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from builders import NOW, NOWHERE, Bench, agent, logged, straight_road
from shred_learn.rollout.fanout import episode
from shred_sim.engine.compile.compiled_map import compile_map
from shred_sim.engine.compile.history import Motion, recent_motion
from shred_sim.engine.compile.training_population import compile_for_training
from shred_sim.engine.environment import Environment
from shred_sim.engine.settings import SimSettings, TrainingRandomization
from shred_sim.scenario.model import Agent, Scenario
from shred_sim.scenario.parameters import Range
from shred_sim.scenario.styles import Style, style_ranges
from shred_sim.scene.model import ROAD_USERS, AgentType, Light, Signal

ROAD, CAR, WALKER = straight_road(), AgentType.VEHICLE, AgentType.PEDESTRIAN


def span(scene, name, **fields):
    """The range from which the first track draws."""
    slot = Bench(scene, **fields).env.scenarios[0].slots[0]
    return pytest.approx((slot["low"][name], slot["high"][name]), abs=1e-4)


def test_recent_motion_is_the_last_speed_and_the_trend_of_a_second():
    log = logged((-100, -1.75, 8, -1.5, CAR), (-50, -1.75, 8, 6, CAR)).log
    assert (recent_motion(log, 0).speed_mps, recent_motion(log, 0).accel_mps2) == pytest.approx((8, -1.5))
    assert recent_motion(log, 1).accel_mps2 == 3  # no more is believed
    assert recent_motion(replace(log, valid=log.valid & (np.arange(31) > NOW - 3)), 0) == Motion(8, 0)


@pytest.mark.parametrize(
    ("speed", "accel", "factors"),
    [
        (12, 0, (0.85 * 1.2, 1.15 * 1.2)),
        (4, 0, (0.85 * 0.4, 1.3)),
        (9, 1, (0.85 * 1.1, 1.3)),
        (2, 1, (0.5, 1.3)),
    ],
    ids=["fast", "slow", "speeding up", "setting off"],
)
def test_a_logged_car_wants_about_the_speed_that_it_is_coming_to(speed, accel, factors):
    assert factors == span(logged((-100, -1.75, speed, accel, CAR)), "speed_factor")


@pytest.mark.parametrize(("y", "gaps"), [(-1.75, (0.7, 1.5)), (-5.25, (0.7, 1.7))], ids=["ahead", "beside"])
def test_a_logged_follower_wants_no_more_than_the_gap_that_it_keeps(y, gaps):
    assert gaps == span(logged((-100, -1.75, 8, 0, CAR), (-100 + 4 + 2 + 1.5 * 8, y, 8, 0, CAR)), "time_gap_s")


def test_a_logged_pedestrian_keeps_about_their_pace_unless_they_stand():
    default = SimSettings().resolved(WALKER)["speed_limit_mps"]
    assert span(logged((0, 5, 2, 0, WALKER)), "speed_limit_mps") == (1.7, 2.3)
    assert (default.low, default.high) == span(logged((0, 5, 0, 0, WALKER)), "speed_limit_mps")


def test_a_given_range_outranks_the_fit_and_a_policy_without_traffic_sense_gets_none():
    scene = logged((-100, -1.75, 12, 0, CAR))
    assert span(scene, "speed_factor", ranges={CAR: {"speed_factor": Range(0.5, 0.6)}}) == (0.5, 0.6)
    assert span(scene, "speed_factor", settings=SimSettings(traffic_sense=False)) == (0.8, 1.2)


def test_a_car_goes_on_braking_as_it_was_and_may_mean_to_stop():
    state = Bench(logged((-100, -1.75, 6, -1.5, CAR), (50, -1.75, 6, 0, CAR)), worlds=200).env.agents.read()
    assert state["kinematics"]["accel"][0] == pytest.approx([-1.5, 0], abs=1e-5)
    stops = state["goal"]["halt_s"] > 0
    assert stops.mean(axis=0) == pytest.approx([0.3, 0], abs=0.09)
    assert stops.any() and state["goal"]["halt_gap_m"][stops] == pytest.approx(6**2 / (2 * 1.5), abs=1e-3)


def test_nothing_after_the_current_step_changes_the_fit():
    scene = logged((-100, -1.75, 8, -1, CAR), (-80, -1.75, 8, 1, CAR), (0, 5, 1.5, 0, WALKER), (50, -5.25, 0, 0, CAR))
    log, rng, changed = scene.log, np.random.default_rng(0), {}
    for name in ("position", "heading", "velocity", "size"):
        changed[name] = getattr(log, name).copy()
        changed[name][:, NOW + 1 :] += rng.uniform(0, 5, changed[name][:, NOW + 1 :].shape)
    other = replace(scene, log=replace(log, valid=log.valid & (np.arange(31) < NOW + 5), **changed))
    one, two = (Bench(each, worlds=4) for each in (scene, other))
    assert np.array_equal(one.random_steps(10).position, two.random_steps(10).position)
    assert torch.equal(one.env.agents.words, two.env.agents.words)


def time_gaps_in_training(ranges=None, **given):
    settings, practice = SimSettings(), TrainingRandomization(scripted=0, **given)
    scenario = Scenario(map=NOWHERE, ranges=ranges or {})
    compiled = compile_for_training(scenario, ROAD, compile_map(ROAD), settings, practice, (12, 0, 0))
    state = Environment([compiled], [episode(k) for k in range(60)], settings, practice).agents.read()
    return state["parameters"]["time_gap_s"][state["life"]["row"] >= 0]


def test_trained_ranges_are_drawn_from_only_in_training_and_only_where_none_is_given():
    default, widest = SimSettings().resolved(CAR)["time_gap_s"], SimSettings().trained(CAR)["time_gap_s"]

    def outside(values, span=default):
        return ((values < span.low - 1e-6) | (values > span.high + 1e-6)).mean()

    wide = time_gaps_in_training(wide_share=0.5)
    beyond = 1 - (default.high - default.low) / (widest.high - widest.low)
    assert outside(wide) == pytest.approx(0.5 * beyond, abs=0.06) and outside(wide, widest) == 0
    assert outside(time_gaps_in_training(wide_share=0)) == 0
    assert (time_gaps_in_training({CAR: {"time_gap_s": Range(1, 1)}}, wide_share=1) == 1).all()
    assert outside(Bench(ROAD, traffic=(12, 0, 0), worlds=60).env.agents.read()["parameters"]["time_gap_s"]) == 0


def test_an_agents_draws_do_not_depend_on_who_else_is_there():
    scene = straight_road(signals=(Signal(1, np.array([0.0, -1.75, 0.0]), ((Light.RED, 60.0),)),))
    car = Agent(name="car", position=(-20, -1.75), ranges={"rule_breaking": Range(0.5, 0.5)})
    alone = Bench(scene, car, worlds=16).env.agents.read()[:, 0]
    bench = Bench(scene, agent(-100, -5.25), agent(0, 5, kind=WALKER), car, traffic=(5, 4, 0), worlds=16)
    among = bench.env.agents.read()[:, [spec.group for spec in bench.env.scenarios[0].specs].index("car")]
    assert 0 < alone["navigation"]["disregards"].mean() < 1 and np.ptp(alone["parameters"]["time_gap_s"]) > 0.3
    assert np.array_equal(alone["navigation"]["disregards"], among["navigation"]["disregards"])
    assert np.array_equal(alone["parameters"], among["parameters"]) and np.array_equal(alone["goal"], among["goal"])


def test_a_named_style_lies_over_the_types_ranges_and_under_the_members_own():
    car = Agent(name="car", position=(-20, -1.75), style="cautious", ranges={"acceleration": Range(1, 1)})
    slot = (
        Bench(ROAD, car, ranges={CAR: {"time_gap_s": Range(1, 1), "throttle": Range(2, 2)}}).env.scenarios[0].slots[0]
    )
    cautious = style_ranges(Style.CAUTIOUS, CAR)["time_gap_s"].low
    assert slot["low"][["time_gap_s", "acceleration", "throttle"]].tolist() == pytest.approx((cautious, 1, 2))
    assert cautious > SimSettings().resolved(CAR)["time_gap_s"].high


@pytest.mark.parametrize("kind", ROAD_USERS)
def test_every_style_stays_within_what_is_trained(kind):
    trained = SimSettings().trained(kind)
    for style in Style:
        for name, values in style_ranges(style, kind).items():
            assert values.clipped(trained[name]) == values, (style, name)
