"""The bundled policy does what the ranges' labels say."""

from dataclasses import replace

import numpy as np
import pytest

from shred_learn.fanout import fan_out
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.parameters import Range
from shred_sim.scene.formats import SceneRef
from shred_sim.scene.model import DT_S, AgentType

TOWN = Scenario(map=SceneRef("builtin:crossroads"), traffic=(20, 8, 4))


def speeds(kind, **values):
    ranges = {kind: {name: Range(value, value) for name, value in values.items()}}
    r = fan_out(replace(TOWN, ranges=ranges), rollouts=32, seconds=12, vary_start=True)
    return np.where(r.valid, r.speed, np.nan)[:, r.type == kind, 30:]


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


def test_a_higher_collision_weight_drives_more_slowly_in_traffic():
    bold, wary = (np.nanmean(speeds(AgentType.VEHICLE, collision_weight=weight)) for weight in (4, 10))
    assert wary < bold
