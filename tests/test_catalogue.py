"""With an ego that does not react, each case of the catalogue ends in the published impact."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from conftest import ROOT
from shred_learn.rollout.fanout import fan_out
from shred_sim.events import Event
from shred_sim.scenario.reader import read_scenario
from shred_sim.scenario.variation import with_parameters
from shred_sim.scene.geometry import box_gaps, cross, direction

EGO_WIDTH_M, DRAWS = 1.82, 8


class Case:
    """Draws of a case, with more or less background traffic, up to the ego's first touch of the other party."""

    def __init__(self, stem, other, **fixed):
        scenario = with_parameters(read_scenario(ROOT / f"scenarios/{stem}.yaml"), {"background": [0, 1], **fixed})
        ego, *others = scenario.agents
        blind = replace(scenario, agents=(replace(ego, controller="script"), *others))
        self.r = r = fan_out(blind, rollouts=DRAWS)
        self.p, self.other = r.parameters, r.group.index(other)
        assert r.appears.sum(axis=1).max() >= len(scenario.agents) + 2
        assert not [remark for remark in r.remarks if remark.key == "actions"]
        gaps = box_gaps(self._boxes(0), self._boxes(self.other))
        after, draws = (gaps < 0).argmax(axis=1), np.arange(DRAWS)
        assert after.all()
        before = np.arange(r.steps + 1) < after[:, None]
        assert not (r.events[:, [0, self.other]] & Event.COLLISION * before[:, None]).any()
        last, second_last = gaps[draws, after - 1], gaps[draws, after - 2]
        self.impact_s = 0.1 * (after - 1 + np.minimum(last / (second_last - last), 1))

    def _boxes(self, k):
        r = self.r
        return r.position[:, k, :, :2], r.heading[:, k], r.length[:, k, None], r.width[:, k, None]

    def at_impact(self, series):
        times = 0.1 * np.arange(self.r.steps + 1)
        return np.array([np.interp(t, times, values) for t, values in zip(self.impact_s, series, strict=True)])

    @property
    def left_m(self):
        """Of the other's centre, from the ego's axis."""
        offset = self.r.position[:, self.other, :, :2] - self.r.position[:, 0, :, :2]
        return self.at_impact(cross(direction(self.r.heading[:, 0]), offset))

    @property
    def other_kph(self):
        return 3.6 * self.at_impact(self.r.speed[:, self.other])


@pytest.mark.parametrize(("stem", "kph"), [("stopped", 0), ("slower", 20)])
def test_rear_end(stem, kph):
    case = Case(f"ncap-style-rear-end-{stem}", "target")
    assert case.impact_s == approx(5 * case.p["ego_kph"] / (case.p["ego_kph"] - kph), abs=0.02)
    assert case.left_m == approx(case.p["offset_m"], abs=0.01) and case.other_kph == approx(kph, abs=0.01)


def test_rear_end_braking():
    case, speed = Case("ncap-style-rear-end-braking", "target"), 50 / 3.6
    gap, braking = case.p["gap_m"], case.p["braking_mps2"]
    moving_s = np.sqrt(2 * gap / braking)
    expected_s = np.where(moving_s < speed / braking, moving_s, gap / speed + speed / (2 * braking))
    assert case.impact_s == approx(1 + expected_s, abs=0.02)


@pytest.mark.parametrize(
    ("stem", "other", "kph", "from_left", "impact_s"),
    [
        ("pedestrian-near-side", "adult", 5, False, 6),
        ("pedestrian-far-side", "adult", 8, True, 6),
        ("pedestrian-hidden-child", "child", 5, False, 6),
        ("pedestrian-turning", "adult", 5, False, None),
        ("cyclist-crossing", "cyclist", 15, False, 6),
        ("cyclist-ahead", "cyclist", 15, False, 6),
    ],
)
def test_pedestrians_and_cyclists(stem, other, kph, from_left, impact_s):
    case = Case(f"ncap-style-{stem}", other)
    percent = 50 + 100 * case.left_m / EGO_WIDTH_M * (-1 if from_left else 1)
    assert percent == approx(case.p["impact_percent"], abs=2 if impact_s else 5)
    assert case.other_kph == approx(kph, abs=0.05)
    assert impact_s is None or case.impact_s == approx(impact_s, abs=0.02)


def test_turn_across_path():
    case = Case("ncap-style-turn-across-path", "target")
    r = case.r
    front = r.position[:, 0, :, :2] + 2.18 * direction(r.heading[:, 0])
    corner = r.position[:, case.other, :, :2] - (2.01, 0.855)
    assert np.hypot(*(case.at_impact((front - corner)[..., axis]) for axis in range(2))) == approx(0, abs=0.3)
    assert case.impact_s == approx(6, abs=0.05) and case.other_kph == approx(case.p["target_kph"], abs=0.1)


def test_cut_in():
    case = Case(
        "r157-style-cut-in",
        "cutter",
        gap_m=[20, 30],
        slower_kph=20,
        ego_kph=60,
        accel_mps2=0,
        sideways_mps=[2, 3],
    )
    lost_m = np.pi * 3.5 * case.p["sideways_mps"] / (8 * 40 / 3.6)  # by going sideways at an unchanged speed
    assert case.r.actions[0].fired_s == approx(2)
    assert case.impact_s == approx(2 + (case.p["gap_m"] - lost_m) * 3.6 / 20, abs=0.02)
    assert np.diff(case.r.position[:, case.other, :, 1]).max(axis=1) / 0.1 == approx(case.p["sideways_mps"], rel=0.01)


def test_cut_out():
    case = Case("r157-style-cut-out", "stopped")
    speed, leader = case.p["ego_kph"] / 3.6, case.r.group.index("leader")
    gap = np.maximum(case.p["gap_m"], 3 * speed / case.p["sideways_mps"] + 2)
    assert case.r.actions[0].fired_s == approx(2) and case.impact_s == approx(4 + (5.9 + gap) / speed, abs=0.02)
    assert not (case.r.events[:, leader] & Event.COLLISION).any()
