"""A long vehicle and oncoming traffic take turns in a tight bend.

The lanes are 3.2 m apart, and the inner one, eastbound and then southbound, has a radius of 6 m. The outer corners of a
lorry of 9 by 2.5 m then lie on one of 8.5 m, and the near side of an oncoming car on one of 8.2 m.
"""

import numpy as np
import pytest

from builders import NOWHERE, Bench, agent, line, mirrored
from shred_learn.rollout.fanout import fan_out
from shred_sim.engine.state import FAR
from shred_sim.events import Event
from shred_sim.scenario.model import Scenario
from shred_sim.scene.model import Lane, LaneKind, RoadMap, Scene
from test_right_of_way import arc

LORRY, VAN = {"length_m": 9, "width_m": 2.5}, {"length_m": 6, "width_m": 2}


def round_the_corner(radius_m):
    """From the west to the south, about the origin."""
    parts = line((-150, radius_m), (-1, radius_m)), arc((0, 0), radius_m, np.pi / 2, 0)
    return np.concatenate([*parts, line((radius_m, -1), (radius_m, -150))])


BEND = Scene(
    "bend",
    RoadMap(
        (
            Lane("inner", LaneKind.STREET, round_the_corner(6), 10.0),
            Lane("outer", LaneKind.STREET, round_the_corner(9.2)[::-1], 10.0),
        ),
        (round_the_corner(3.4), round_the_corner(11.8)[::-1]),
    ),
)


def long_one(x, speed=0.0, size=LORRY, side=1):
    return agent(x, side * 6, 0, speed, ranges=size)


def oncoming(y, speed=0.0, side=1):
    return agent(9.2, side * y, side * 90, speed)


def who_waits(bench):
    return [float(bench.state(k)["junction"]["wait_gap"]) < FAR for k in range(2)]


@pytest.mark.parametrize("side", [1, -1], ids=["right-hand", "left-hand"])
@pytest.mark.parametrize(
    ("size", "y", "waits"),
    [(LORRY, -40, True), (LORRY, -130, False), (VAN, -40, False)],
    ids=["lorry", "with time to spare", "van"],
)
def test_one_whose_corners_would_cross_the_oncoming_lane_waits_before_the_bend(size, y, waits, side):
    bench = Bench(BEND if side > 0 else mirrored(BEND), long_one(-15, 4, size, side), oncoming(y, 8, side))
    bench.step()
    assert who_waits(bench) == [waits, False]
    if waits:
        assert 5 < bench.state()["junction"]["wait_gap"] < 10  # its bumper is 10 m before the bend


def test_oncoming_traffic_stays_out_of_a_swing_that_has_begun():
    bench = Bench(BEND, long_one(-8, 4), oncoming(-30, 8))
    bench.step(times=8)
    assert who_waits(bench) == [False, True]
    assert 6 < bench.state(1)["junction"]["wait_gap"] < 20  # its bumper is 21.6 m before the bend


def test_a_lorry_claims_its_turn_after_a_wait_but_not_from_one_who_stands_in_the_bend():
    def after_six_seconds(*others):
        bench = Bench(BEND, long_one(-10), *others)
        bench.step()
        assert who_waits(bench) == [True, False]
        bench.step(times=60)
        return who_waits(bench)

    assert after_six_seconds(oncoming(-30, 1)) == [False, True]
    assert after_six_seconds(oncoming(-1)) == [True, False]


def test_the_bundled_policy_gets_a_lorry_and_a_file_of_cars_round_the_bend():
    cars = [oncoming(y, 8) for y in range(-30, -130, -20)]
    r = fan_out(
        Scenario(map=NOWHERE, agents=(long_one(-25, 6, LORRY | {"length_m": 7.5}), *cars)),
        rollouts=8,
        seconds=40,
        scene=BEND,
    )
    assert not (r.events & Event.COLLISION).any()
    assert (np.where(r.valid, r.position[..., 1], 0)[:, 0].min(axis=1) < -20).all()
    assert (np.where(r.valid, r.position[..., 0], 0)[:, 1:].min(axis=2) < -20).all()
