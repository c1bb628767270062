"""Which lines an agent is to halt at: a yellow light, `rule_breaking`, and pedestrians' lights."""

import numpy as np
import pytest

from builders import Bench, agent, straight_road
from conftest import ROOT
from shred_learn.policy.card import read_card
from shred_sim.engine.settings import SimSettings
from shred_sim.events import Event
from shred_sim.scenario.model import Goal
from shred_sim.scene.model import AgentType, Light, PedestrianSignal, Signal, StopSign
from test_right_of_way import box

LINE = np.array([0.0, -1.75, 0.0])
AT_RED, AT_YELLOW = (straight_road(signals=(Signal(1, LINE, ((light, 60.0),)),)) for light in (Light.RED, Light.YELLOW))
AT_SIGN = straight_road(stop_signs=(StopSign(LINE, (1,)),))


def car(x, speed, **ranges):
    return agent(x, -1.75, 0, speed, ranges=ranges, goal=Goal.at(150, -1.75))


def halts(bench):
    return bool(bench.state()["navigation"]["halts"])


def count(bench, event):
    return int(((bench.rollouts.events[0, 0] & event) > 0).sum())


def test_whoever_could_stop_for_a_yellow_is_still_to_stop_once_it_is_too_late():
    early, late = Bench(AT_YELLOW, car(-20, 10)), Bench(AT_YELLOW, car(-17, 10))  # it needs 16.7 m at 3 m/s²
    assert (halts(early), halts(late)) == (True, False)
    for bench in (early, late):
        bench.step(times=10)
    assert (halts(early), halts(late)) == (True, False)
    assert early.earned("speeding") < 0 == late.earned("speeding")


def test_without_traffic_sense_a_yellow_holds_nobody():
    assert not halts(Bench(AT_YELLOW, car(-30, 10), settings=SimSettings(traffic_sense=False)))


@pytest.mark.parametrize(("speed", "obeyed"), [(0.5, False), (0.0, True)])
def test_a_stop_sign_holds_a_car_until_it_has_really_stopped(speed, obeyed):
    assert halts(Bench(AT_SIGN, car(-4, speed))) != obeyed


@pytest.mark.parametrize("chance", [0, 1])
@pytest.mark.parametrize(
    ("scene", "event", "term", "cost"),
    [(AT_RED, Event.RED_LIGHT, "red_light", 12 + 0.1 * 10), (AT_SIGN, Event.STOP_LINE, "stop_line", 4)],
    ids=["red light", "stop sign"],
)
def test_a_rule_breaker_is_not_held_and_pays_nothing_but_is_still_counted(scene, event, term, cost, chance):
    bench = Bench(scene, car(-20.5, 10, rule_breaking=chance, red_light_weight=12, stop_line_weight=4))
    assert halts(bench) == (chance == 0)
    bench.step(times=30)
    assert count(bench, event) == 1 and bench.earned(term) == pytest.approx(-cost * (1 - chance))


def test_rule_breaking_is_a_chance_that_is_drawn_once_for_a_line():
    bench = Bench(AT_RED, car(-25, 1, rule_breaking=0.3), worlds=300)
    drawn = bench.env.agents.read()["navigation"]["disregards"]
    bench.random_steps(10)
    assert drawn.mean() == pytest.approx(0.3, abs=0.08)
    assert np.array_equal(bench.env.agents.read()["navigation"]["disregards"], drawn)


def test_a_policy_without_traffic_sense_breaks_no_rule_and_says_so():
    bench = Bench(AT_RED, car(-20, 10, rule_breaking=1), settings=SimSettings(traffic_sense=False))
    assert halts(bench) and "trained without traffic_sense" in " ".join(bench.rollouts.warnings)


def at_the_kerb(light, settings=None, **ranges):
    scene = straight_road(
        crosswalks=(box(10, -7, 14, 3.5),), pedestrian_signals=(PedestrianSignal(0, ((light, 60.0),)),)
    )
    walker = agent(12, -10, 90, 1, AgentType.PEDESTRIAN, goal=Goal.at(12, 6), ranges=ranges)
    return Bench(scene, walker, settings=settings)


@pytest.mark.parametrize(("light", "chance", "cost"), [(Light.RED, 0, 8.1), (Light.RED, 1, 0), (Light.GREEN, 0, 0)])
def test_a_pedestrian_sees_the_crosswalks_light_and_runs_it_once(light, chance, cost):
    bench = at_the_kerb(light, rule_breaking=chance, red_light_weight=8)
    assert bench.state()["navigation"]["light"] == light and halts(bench) == bool(cost)
    bench.step(times=145)
    assert count(bench, Event.RED_LIGHT) == (light == Light.RED) and bench.earned("red_light") == pytest.approx(-cost)
    if light == Light.RED:
        r = bench.rollouts
        assert r.position[0, 0, (r.events[0, 0] & Event.RED_LIGHT).argmax(), 1] == pytest.approx(-7.5, abs=1.5)


def test_a_released_policys_pedestrians_see_no_light():
    bench = at_the_kerb(Light.RED, read_card(ROOT / "tests/released/v1/run-laptop/policy.safetensors").sim)
    assert bench.state()["navigation"]["light"] == Light.UNKNOWN and not halts(bench)
    bench.step(times=145)
    assert bench.rollouts.position[0, 0, -1, 1] > 3.5 and count(bench, Event.RED_LIGHT) == 0


@pytest.mark.parametrize(("jerk", "charged"), [(0, True), (-15, False)])
def test_not_braking_for_a_line_costs_before_the_allowed_speed_is_exceeded(jerk, charged):
    bench = Bench(AT_RED, car(-24, 8))  # 2 m/s² would do from 16 m, and there are 21
    bench.step((jerk, 0))
    bench.step()
    assert (bench.earned("speeding") < 0) == charged
