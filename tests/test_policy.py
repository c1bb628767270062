"""The bundled policy does what the ranges' labels say, and follows routes to authored goals."""

from dataclasses import replace

import numpy as np
import pytest

from builders import NOWHERE, agent, line
from shred_learn.rollout.fanout import fan_out
from shred_sim.events import Event
from shred_sim.scenario.model import Goal, Scenario
from shred_sim.scenario.parameters import Range
from shred_sim.scene.formats import SceneRef
from shred_sim.scene.geometry import cross, direction, dot
from shred_sim.scene.model import DT_S, AgentType, Lane, LaneKind, RoadMap, Scene

TOWN = Scenario(map=SceneRef("builtin:crossroads"), traffic=(20, 8, 4))
BARELY_HEEDED = pytest.mark.xfail(reason="a known failure of the bundled policy: see docs/policy.md")


def played(kind, rollouts, **values):
    ranges = {kind: {name: Range(value, value) for name, value in values.items()}}
    return fan_out(replace(TOWN, ranges=ranges), rollouts=rollouts, seconds=12, vary_start=True)


def speeds_in(r, kind):
    return np.where(r.valid, r.speed, np.nan)[:, r.type == kind, 30:]


def speeds(kind, **values):
    return speeds_in(played(kind, 32, **values), kind)


@pytest.mark.parametrize(
    ("kind", "low", "high"), [(AgentType.VEHICLE, 5, 9), (AgentType.PEDESTRIAN, 1.0, 1.7), (AgentType.CYCLIST, 3.5, 6)]
)
def test_agents_cruise_at_their_speed_limit(kind, low, high):
    for limit in (low, high):
        assert np.nanpercentile(speeds(kind, speed_limit_mps=limit), 85) == pytest.approx(limit, rel=0.2)


def test_a_higher_comfort_weight_drives_more_smoothly():
    brisk, gentle = (
        np.nanmean((np.diff(speeds(AgentType.VEHICLE, comfort_weight=weight)) / DT_S) ** 2) for weight in (0.002, 0.02)
    )
    assert gentle < 0.9 * brisk


def tailgating(r):
    """Of the moments in which a moving vehicle has someone up to 40 m straight ahead, the share under 1.5 s away."""
    cars, times = r.type == AgentType.VEHICLE, slice(30, None, 5)
    xy, forward = r.position[:, :, times, :2], direction(r.heading[:, cars, None, times])
    offset = xy[:, None] - xy[:, cars, None]
    ahead = dot(offset, forward)
    in_line = (ahead > 0.1) & (np.abs(cross(forward, offset)) < 1.5) & r.valid[:, None, :, times]
    gap = np.where(in_line, ahead - (r.length[:, None, :, None] + r.length[:, cars, None, None]) / 2, np.inf).min(
        axis=2
    )
    speed = speeds_in(r, AgentType.VEHICLE)[..., ::5]
    return (gap < 1.5 * speed)[(speed > 2) & (gap < 40)].mean()


@pytest.mark.parametrize(
    ("weight", "low", "high"),
    [pytest.param("collision_weight", 4, 10, marks=BARELY_HEEDED), ("headway_weight", 0.2, 0.8)],
)
def test_a_higher_collision_or_headway_weight_keeps_more_distance(weight, low, high):
    bold, wary = (tailgating(played(AgentType.VEHICLE, 48, **{weight: value})) for value in (low, high))
    assert wary < 0.9 * bold


def test_a_longer_time_gap_keeps_more_distance():
    bold, wary = (tailgating(played(AgentType.VEHICLE, 16, time_gap_s=gap_s)) for gap_s in (0.7, 2.5))
    assert wary < 0.5 * bold


def test_a_fast_car_slows_to_cross_three_lanes_to_a_near_goal():
    lanes = tuple(
        Lane(
            str(k), LaneKind.STREET, line((-100, -3.5 * k), (200, -3.5 * k)), 20.0, (), (k - 1,)[:k], (k + 1,)[: 3 - k]
        )
        for k in range(4)
    )
    scene = Scene("wide", RoadMap(lanes, (line((-100, -12.5), (200, -12.5)), line((200, 2), (-100, 2)))))
    car = agent(0, 0, speed=14.0, goal=Goal.at(45, -10.5))
    r = fan_out(Scenario(map=NOWHERE, agents=(car,)), rollouts=8, scene=scene)
    assert (r.events & Event.AUTHORED_GOAL).any(axis=2).all()
    assert (r.speed.min(axis=2) < 11).all()
