from dataclasses import replace

import numpy as np
import pytest
import shapely
import torch
from shapely import MultiPolygon

from builders import NOWHERE, Bench, agent, straight_road
from shred_learn.fanout import episode, fan_out
from shred_sim.engine.layout import Agent, Aim, Event, Feedback
from shred_sim.engine.prepare.casting import practice_stage
from shred_sim.engine.prepare.chart import build_chart
from shred_sim.engine.settings import Practice, SimSettings
from shred_sim.engine.simulator import Episode, Simulator
from shred_sim.scenario.model import Controller, Goal, GoalKind, Region, Scenario
from shred_sim.scene.formats import SceneRef, builtin_names, read_scene
from shred_sim.scene.model import AgentType, LaneKind


def region(area, kind=AgentType.VEHICLE, count=(4, 4), **fields):
    return Region(
        name=fields.pop("name", "painted"),
        type=kind,
        area=MultiPolygon(shapely.get_parts(area).tolist()),
        count=count,
        **fields,
    )


def by_idm(scene, *agents, seconds=20, rollouts=8, **fields):
    return fan_out(
        Scenario(map=NOWHERE, agents=agents, **fields), "idm", rollouts=rollouts, seconds=seconds, scene=scene
    )


@pytest.mark.parametrize("name", builtin_names())
def test_every_built_in_map_takes_the_default_traffic_with_no_contact(name):
    r = Bench(read_scene(f"builtin:{name}"), worlds=8).rollouts
    assert r.valid[:, :, 0].sum(axis=1).min() >= 30
    assert not (r.events & (Event.COLLISION | Event.OFF_ROAD)).any()


def test_agents_start_inside_their_region_and_outside_its_hole():
    area = shapely.union(
        shapely.box(-30, 4, -10, 14).difference(shapely.box(-26, 6, -14, 12)), shapely.box(20, 4, 26, 9)
    )
    r = Bench(straight_road(), regions=(region(area, AgentType.PEDESTRIAN, (6, 12)),), worlds=40).rollouts
    xy = r.position[:, :, 0, :2][r.valid[:, :, 0]]
    assert shapely.intersects_xy(area.buffer(1e-3), xy).all() and (xy[:, 0] > 0).any() and (xy[:, 0] < 0).any()
    assert set(r.valid[:, :, 0].sum(axis=1)) == set(range(6, 13))


def test_vehicles_in_a_region_face_along_their_lane():
    r = Bench(straight_road(), regions=(region(shapely.box(-80, -3, 0, 3), count=(6, 6)),)).rollouts
    assert np.cos(r.heading[0, :, 0]) == pytest.approx(-np.sign(r.position[0, :, 0, 1]))


def test_a_shortfall_is_reported_with_its_cause():
    regions = region(shapely.box(-20, -3, 0, 0), count=(20, 20)), region(shapely.box(0, 20, 9, 29), name="field")
    full, field = Bench(straight_road(), regions=regions).rollouts.placements
    assert full.requested == 20 and 2 <= full.placed <= 5 and "no room" in full.cause
    assert str(field) == "placed 0 of 4: the box does not fit on the road"


def test_sizes_have_a_truck_draw_and_first_goals_keep_their_distance():
    state = Bench(read_scene("builtin:boulevard"), worlds=32).sim.agents.cpu().numpy()
    lengths = state[state[:, Agent.TYPE] == 1, Agent.LENGTH]
    assert 0.06 < (lengths >= 6).mean() < 0.14 and lengths.min() >= 4 and not ((lengths > 5.3) & (lengths < 6)).any()
    away = np.linalg.norm(state[:, [Agent.GOAL_X, Agent.GOAL_Y]] - state[:, :2], axis=1)
    for kind, least in ((1, 20), (2, 5), (3, 15)):
        assert away[state[:, Agent.TYPE] == kind].min() >= least - 1e-3


def test_vehicles_keep_off_bike_lanes_and_thirty_metres_from_exits():
    scene = read_scene("builtin:crossroads")
    r = fan_out(Scenario(map=NOWHERE, traffic=(20, 0, 0)), "idm", rollouts=8, vary_start=True)
    bike = shapely.MultiLineString([a.points[:, :2] for a in scene.map.lanes if a.kind == LaneKind.BIKE])
    xy, heading = r.position[..., :2], r.heading[:, :, 0]
    on_arms = r.valid & (np.abs(xy).max(axis=-1) > 20)
    assert shapely.distance(bike, shapely.points(xy[on_arms])).min() > 1.5
    outbound = xy[:, :, 0, 0] * np.cos(heading) + xy[:, :, 0, 1] * np.sin(heading)
    assert 60 < outbound.max() <= 110 - 30


def test_goals_are_renewed_and_an_exit_is_the_only_way_out():
    r = by_idm(straight_road(), agent(20, -1.75, 0, 10), rollouts=1)
    assert (r.events[0, 0] & Event.GOAL).astype(bool).sum() >= 3
    gone = int(r.valid[0, 0].argmin())
    assert r.position[0, 0, gone, 0] == pytest.approx(200.5, abs=0.6) and r.events[0, 0, gone] & Event.EXIT


@pytest.mark.parametrize("stop", [False, True])
def test_a_route_changes_lane_to_reach_an_authored_point(stop):
    r = by_idm(straight_road(), agent(-100, -1.75, 0, 8, goal=Goal.at(-20, -5.25, stop)), rollouts=1, seconds=25)
    assert r.routes[0][-1] == pytest.approx([-20, -5.25], abs=1.1)
    reached = int((r.events[0, 0] & Event.AUTHORED_GOAL).argmax())
    assert 1.0 < np.linalg.norm(r.position[0, 0, reached, :2] - (-20, -5.25)) < 2.0
    assert (abs(r.position[0, 0, -1, 0] + 20) < 2.5) == stop


def test_waypoints_are_taken_in_order_and_a_region_serves_as_a_goal():
    walker = agent(0, 5, 0, 1, AgentType.PEDESTRIAN, goal=Goal(GoalKind.WAYPOINTS, ((10, 5), (0, 9))))
    other = agent(40, 5, 0, 1, AgentType.PEDESTRIAN, goal=Goal(GoalKind.REGION, region="painted", stop=True))
    r = by_idm(straight_road(), walker, other, regions=(region(shapely.box(48, 4, 52, 8), count=(0, 0)),), seconds=30)
    for k in range(8):
        first, second = np.flatnonzero(r.events[k, 0] & Event.GOAL)[:2]
        assert np.linalg.norm(r.position[k, 0, [first, second], :2] - [(10, 5), (0, 9)], axis=1).max() < 2
    assert shapely.distance(shapely.box(48, 4, 52, 8), shapely.points(r.position[:, 1, -1, :2])).max() < 2


def test_a_goal_behind_a_one_way_lane_is_reported_as_unreachable():
    assert Bench(straight_road(), agent(50, -1.75, goal=Goal.at(-50, -1.75))).rollouts.placements[0].unreachable == 1


def test_controllers_other_than_the_policy():
    agents = [
        agent(-100 + 40 * k, -5.25, 0, 6, controller=c)
        for k, c in enumerate((Controller.STILL, Controller.CONSTANT_VELOCITY))
    ]
    follower = agent(-140, -5.25, 0, 6, controller=Controller.IDM, ranges={"lane_changes": 0})
    r = fan_out(Scenario(map=NOWHERE, agents=(*agents, follower)), rollouts=1, seconds=25, scene=straight_road())
    assert r.position[0, :, -1, 0] == pytest.approx([-100, -60 + 150, -100 - 4 - 1], abs=0.3)


def training_world(observation="laptop", **practice):
    scene, settings = read_scene("builtin:crossroads"), SimSettings(observation=observation)
    stage = practice_stage(Scenario(map=NOWHERE), scene, build_chart(scene), settings, Practice(**practice), (12, 6, 3))
    return Simulator([stage], [episode(k) for k in range(8)], settings, Practice(**practice))


@pytest.mark.parametrize("observation", ["laptop", "paper"])
def test_a_masked_agent_sees_nothing_of_its_goal(observation):
    sim = training_world(observation, masked_share=0.5)
    before = sim.observe(sim.observe(sim.new_observation()))  # one who has seen its way blocked looks further
    sim.agents[:, Agent.GOAL_X] += 7.0
    changed = (sim.observe(sim.new_observation()) != before).any(dim=1)
    agents = sim.agents[(sim.agents[:, Agent.ROW] >= 0) & (sim.agents[:, Agent.ALIVE] > 0)]
    assert 0.35 < (agents[:, Agent.AIM] == Aim.MASKED).float().mean() < 0.65
    assert torch.equal(changed[agents[:, Agent.ROW].long()], agents[:, Agent.AIM] == Aim.MAP)


def test_in_training_a_crash_ends_the_episode_and_the_slot_is_refilled():
    sim, ended = training_world(), 0
    for _ in range(40):
        sim.step(torch.full((len(sim.feedback),), 11, dtype=torch.int32, device=sim.device))
        ended += int(sim.feedback[:, Feedback.ENDED].sum())
    empty = int((sim.feedback[:, Feedback.LIVE] == 0).sum())
    sim.restart({})
    assert 20 < ended <= empty and int((sim.feedback[:, Feedback.LIVE] == 0).sum()) <= 2


def test_worlds_with_different_maps_play_as_they_do_alone():
    settings, stages = SimSettings(), []
    for name in ("roundabout", "t-junction"):
        scene = read_scene(f"builtin:{name}")
        stages.append(
            practice_stage(Scenario(map=SceneRef(name)), scene, build_chart(scene), settings, Practice(), (8, 4, 2))
        )
    second = Episode(5, 6, 1)
    sims = (
        Simulator(stages, [Episode(1, 2, 0), second], settings),
        Simulator(stages[1:], [replace(second, stage=0)], settings),
    )
    for sim in sims:
        for _ in range(30):
            sim.step(torch.full((len(sim.feedback),), 10, dtype=torch.int32, device=sim.device))
    assert torch.equal(sims[0].state[1, :, : Agent.AGE], sims[1].state[0, :, : Agent.AGE])
