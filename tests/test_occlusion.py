"""Who sees whom. The viewer stands at x = -100 in the outer lane."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from builders import Bench, agent, straight_road
from shred_learn.training.config import preset
from shred_learn.training.run_folder import RunFolder
from shred_sim.engine.state import FAR, OWN
from shred_sim.line_of_sight import hidden_from
from shred_sim.scene.model import AgentType
from shred_studio.render.picture import Painter, Picture
from shred_studio.render.view import View

ROAD, OUTER = straight_road(), -5.25
VIEWER = agent(-100, OUTER)
VAN = agent(-90, -8, controller="still", ranges={"length_m": 6})
CYCLIST = agent(-90, -7.6, kind=AgentType.CYCLIST, controller="still")


def child(y):
    return agent(-85, y, 90, kind=AgentType.PEDESTRIAN, controller="still")


@pytest.mark.parametrize(
    ("between", "y", "occlusion", "seen"),
    [(VAN, -9, True, False), (VAN, -9, False, True), (VAN, -7.4, True, True), (CYCLIST, -8.8, True, True)],
    ids=["behind a van", "without occlusion", "stepping out", "behind a cyclist"],
)
def test_a_vehicle_hides_whoever_is_wholly_behind_it(between, y, occlusion, seen):
    neighbours = Bench(ROAD, VIEWER, between, child(y), occlusion=occlusion).state()["perception"]["neighbours"]
    assert 1 in neighbours and (2 in neighbours) == seen


@pytest.mark.parametrize("occlusion", [True, False])
def test_a_hidden_car_is_not_known_in_the_lane_beside(occlusion):
    lorry, hidden = agent(-93, OUTER, ranges={"length_m": 8, "width_m": 2.6}), agent(-70, -1.75)
    lanes = Bench(ROAD, VIEWER, lorry, hidden, occlusion=occlusion).state()["lanes"]
    assert lanes["gap_ahead"][[0, OWN]] == pytest.approx([FAR if occlusion else 26, 1], 1e-3)


@pytest.mark.parametrize("occlusion", [True, False])
def test_planners_and_the_paper_observation_see_the_same(occlusion):
    planner = Bench(ROAD, agent(-100, OUTER, controller="external"), VAN, child(-9), occlusion=occlusion)
    assert (planner.env.planner_views()["others_type"][0] > 0).sum() == 2 - occlusion
    paper = Bench(ROAD, VIEWER, VAN, child(-9), occlusion=occlusion, settings=preset("paper").sim).env
    block = paper.layout.others
    others = paper.observe()[0, block.offset : block.offset + block.items * block.numbers].view(block.items, -1)
    assert others.any(dim=1).sum() == 2 - occlusion


def test_pictures_hide_exactly_those_whom_the_engine_does():
    rng, kinds = np.random.default_rng(0), [AgentType.VEHICLE, AgentType.PEDESTRIAN, AgentType.CYCLIST] * 8
    places = rng.permutation([(x, y) for x in range(-120, -80, 5) for y in (-12, -7, -2, 3)]) + rng.random((32, 2))
    crowd = [
        agent(*xy, rng.uniform(0, 360), kind=k, controller="external") for xy, k in zip(places, kinds, strict=False)
    ]
    bench = Bench(ROAD, *crowd, occlusion=True)
    r, hidden_count = bench.rollouts, 0
    for viewer, view in enumerate(bench.env.planner_views()):
        hidden = hidden_from(r, 0, viewer, 0)
        in_sight = np.delete(r.position[0, :, 0, :2], [viewer, *hidden], axis=0)
        told = (
            view["others_position"].reshape(-1, 2)[view["others_type"] > 0]
            + bench.env.scenarios[0].map.frame.origin[:2]
        )
        assert np.sort(told[:, 0]) == pytest.approx(np.sort(in_sight[:, 0]), abs=1e-3)
        hidden_count += len(hidden)
    assert 50 < hidden_count < 400


def test_a_picture_shades_what_the_viewer_cannot_see():
    bench = Bench(ROAD, VIEWER, VAN, child(-9), occlusion=True)
    plain = Picture(
        View(-90, -5, 10, 400, 200), bench.runner.scenarios[0], bench.rollouts, hidden=frozenset({"legend"})
    )
    before, after = (np.asarray(Painter(ROAD).image(p)).sum(axis=2) for p in (plain, replace(plain, viewer=0)))
    (x0, y0), (x1, y1) = plain.view.to_pixels(np.array([(-78, -11), (-78, -5)])).astype(int)
    assert after[y0, x0] < before[y0, x0] and after[y1, x1] == before[y1, x1]
    assert (after > before + 200)[125:155, 235:265].any(), "a ring marks the child"


def test_neither_the_paper_preset_nor_a_run_of_version_1_trains_with_it():
    released = RunFolder(Path(__file__).parent / "released" / "v1" / "run-laptop").read_config()
    for config in (preset("paper"), released):
        assert config.practice.occlusion_share == config.practice.hidden_route_share == 0
