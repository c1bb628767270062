"""What planners are told besides their own state, and planners that take a batch."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch

import shred_studio as shred
from builders import NOWHERE, agent, logged, mirrored, straight_road, waymo_record
from shred_learn.rollout.fanout import episode, play
from shred_learn.rollout.policy_handle import open_policy
from shred_sim.engine.observations.road import GIVE_WAY
from shred_sim.scenario.model import Agent, Flow
from shred_sim.scene.model import AgentType, GiveWaySign, Light, Signal, StopSign

pytestmark = pytest.mark.filterwarnings("ignore::shred_sim.errors.ScenarioWarning")
CAR, WALKER = AgentType.VEHICLE, AgentType.PEDESTRIAN


def among(baseline, planner):
    return replace(open_policy(baseline), planner=planner, ego=open_policy(planner).ego)


def watched(scene, steps, command=(0, 0), traffic="constant-velocity", **fields):
    """Every observation of a planner, and the rollout."""
    told = []
    handle = among(traffic, lambda seen: told.append(seen) or command)
    return told, play(shred.Scenario(map=NOWHERE, **fields), handle, [episode(0)], steps, scene)


@pytest.mark.parametrize("side", [1, -1], ids=["right-hand", "left-hand"])
def test_ids_and_histories_follow_each_agent_through_reused_slots(side):
    scene = straight_road() if side > 0 else mirrored(straight_road())
    fast = {"start_speed_mps": 30, "speed_limit_mps": 30}
    flows = [
        Flow(name=name, origin=(150, side * y), per_hour=3000, controller="constant-velocity", ranges=fast)
        for name, y in (("inner", -1.75), ("outer", -5.25))
    ]
    told, r = watched(scene, 400, agents=(agent(190, side * 1.75, 180, 1.0),), flows=flows)
    names = {}
    for step, seen in list(enumerate(told))[::7]:
        past = np.arange(step - 10, step + 1)
        assert seen["history_valid"].tolist() == (past >= 0).tolist() and seen["source_id"] == r.source_id[0]
        np.testing.assert_allclose(seen["history_position"][past >= 0], r.position[0, 0, past[past >= 0], :2])
        assert (seen["others_id"] >= 0).tolist() == (seen["others_type"] > 0).tolist()
        for k in np.flatnonzero(seen["others_id"] >= 0):
            name, valid = seen["others_source_id"][k], seen["others_history_valid"][k]
            assert names.setdefault(seen["others_id"][k], name) == name
            row = r.source_id.index(name)
            assert valid.tolist() == (r.valid[0, row, past] & (past >= 0)).tolist()
            np.testing.assert_allclose(seen["others_history_position"][k, valid], r.position[0, row, past[valid], :2])
            np.testing.assert_allclose(seen["others_history_speed"][k, valid], r.speed[0, row, past[valid]])
    assert len(set(names.values())) == len(names) > 4 * r.valid[0, 1:].sum(axis=0).max()


def test_after_a_log_start_the_history_is_the_logs_unless_the_agent_was_moved():
    scene = logged((-100, -1.75, 8, 1, CAR), (-80, -1.75, 5, 0, CAR), (-60, -5.25, 5, 0, CAR))
    told, _ = watched(scene, 4, agents=(Agent(name="moved", track="2", position=(-50, -5.25)),))
    first, log = told[0], scene.log
    np.testing.assert_allclose(first["history_position"], log.position[0, :11, :2], atol=1e-4)
    np.testing.assert_allclose(first["history_speed"], np.linspace(7, 8, 11), atol=1e-4)
    assert first["others_source_id"][:3].tolist() == ["1", "2", ""]
    assert told[3]["others_history_valid"][:3].sum(axis=1).tolist() == [11, 4, 0]
    np.testing.assert_allclose(told[3]["others_history_position"][0], log.position[1, 3:14, :2], atol=1e-3)


@pytest.mark.parametrize("occlusion", [True, False])
def test_the_history_holds_nothing_that_was_hidden(occlusion):
    """The third car comes out from behind the second, and its rear is in sight from 0.4 s before the start."""
    scene = logged((-100, -5.25, 0, 0, CAR), (-100, -1.75, 0, 0, CAR), (-86.5, 1.75, 10, 0, CAR))
    told, _ = watched(scene, 3, occlusion=occlusion, ego="me", agents=(Agent(name="me", track="0"),))
    # The second's near corner is at (2, 2.5) from the eye, so it hides y = 7 up to x = 5.6; the front leads by 2 m.
    in_sight = (13.5 + np.arange(-10, 1) + 2 > 5.6) | (not occlusion)
    assert told[0]["others_history_valid"][1].tolist() == in_sight.tolist() and in_sight[1] and in_sight[0] != occlusion
    assert not told[0]["others_history_position"][1][~in_sight].any()


def test_one_who_steps_out_from_behind_a_van_has_no_past():
    van = agent(-90, -8, controller="still", ranges={"length_m": 6})
    child = agent(-85, -10, 90, 2.0, WALKER, controller="constant-velocity")
    told, _ = watched(straight_road(), 20, agents=(agent(-100, -5.25), van, child), occlusion=True)
    first = next(step for step, seen in enumerate(told) if seen["others_id"][1] >= 0)
    assert 5 < first < 17 and told[first + 2]["others_history_valid"][1].tolist() == [False] * 8 + [True] * 3


def test_the_map_has_connections_limits_edits_and_signals():
    programme = ((Light.RED, 0.2), (Light.GREEN, 5.0))
    scene = straight_road(
        signals=(Signal(1, np.array([1.0, -1.75, 0]), programme),),
        stop_signs=(StopSign(np.array([0.0, -8, 0]), (3,)),),
        give_way_signs=(GiveWaySign(np.array([50.0, 4, 0]), (4,)),),
    )
    edits = [
        {"speed_limit_mps": 4, "polygon": [(-31, -3), (-9, -3), (-9, 0), (-31, 0)]},
        {"close": [(40, -7), (60, -7), (60, -3.5), (40, -3.5)]},
        {"crosswalk": [(-50, -7), (-50, 3.5)]},
    ]
    told, _ = watched(scene, 4, agents=(agent(-10, -1.75),), map_edits=edits, signal_time_s=0)
    seen = told[0]
    lanes, row_of = seen["lanes"], {piece: row for row, piece in enumerate(seen["lanes_id"])}
    assert seen["lanes_valid"].sum() == 60 and seen["lanes_id"][60] == -1
    np.testing.assert_allclose(lanes[0], np.linspace((-20, -1.75), (0, -1.75), 11))
    assert seen["lanes_speed_limit"][0].tolist() == [4] * 6 + [10] * 5 and seen["lanes_left"][0] == -1
    after, beside = row_of[seen["lanes_successors"][0, 0]], row_of[seen["lanes_right"][0]]
    assert (*lanes[after, 0], *lanes[beside, 0]) == (0, -1.75, -20, -5.25) and seen["lanes_successors"][0, 1] == -1
    assert {tuple(point) for point in lanes[seen["lanes_closed"]].round(2)} == {(x, -5.25) for x in range(40, 61, 2)}
    edges = seen["edges"][seen["edges_valid"]]
    assert np.isclose(edges, (40, -3.5), atol=0.2).all(axis=-1).any() and np.abs(np.diff(edges, axis=1)).max() <= 2.001
    assert np.ptp(seen["crosswalks"][0], axis=0) == pytest.approx((3.5, 10.5)) and seen["crosswalks_valid"].sum() == 1
    assert seen["signals_state"][:4].tolist() == [4, Light.RED, GIVE_WAY, 0]
    np.testing.assert_allclose(seen["signals"][:3], [(0, -5.25), (1, -1.75), (50, 1.75)])
    assert seen["signals_lane"][1] == seen["lanes_id"][after] and abs(seen["signals_heading"][2]) == pytest.approx(
        np.pi
    )
    assert [each["signals_state"][1] for each in told] == [each["light"][0] for each in told] == [1, 1, 3, 3]


def follow(seen):
    """For one agent, or for a batch."""
    gap = np.linalg.norm(seen["others_position"][..., 0, :] - seen["history_position"][..., -1, :], axis=-1)
    return np.stack([0.1 * gap - 0.3 * seen["speed"][..., 0], 0 * gap], axis=-1)


def test_a_batched_planner_drives_as_the_same_one_does_agent_by_agent():
    made = []

    @shred.batched
    class Together:
        def __init__(self):
            made.append(self)
            self.rows = set()

        def __call__(self, seen):
            self.rows.add(tuple(zip(seen["world"], seen["source_id"], strict=True)))
            return torch.tensor(np.where(seen["present"][:, None], follow(seen), np.nan))

    cars = agent(195, -1.75, 0, 10, name="a", controller="external"), agent(0, -5.25, name="b", controller="external")
    scenario = shred.Scenario(map=NOWHERE, agents=cars)
    alone, together = (
        play(scenario, among("idm", planner), [episode(0, k) for k in range(2)], 20, straight_road())
        for planner in (follow, Together)
    )
    np.testing.assert_array_equal(alone.position, together.position)
    assert [each.rows for each in made] == [{((0, "a #1"), (0, "b #1"), (1, "a #1"), (1, "b #1"))}]
    assert not together.valid[:, 0, -1].any() and together.speed[0, 1, -1] > 1


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (np.zeros(2), r"shape \(2, 2\), .* not one of shape \(2,\)"),
        ((np.zeros(2), np.zeros(2)), "must give an array"),
        (None, "not None"),
        ([[0, 0], [np.nan, 0]], r"finite numbers, not \[nan, 0.0\] in row 1"),
    ],
)
def test_a_batched_planners_wrong_answer_is_explained(answer, cause):
    scenario, planner = shred.Scenario(map=NOWHERE, agents=(agent(0, -1.75),)), shred.batched(lambda seen: answer)
    with pytest.raises(shred.InputError, match=cause):
        play(scenario, among("idm", planner), [episode(0, k) for k in range(2)], 1, straight_road())


def test_a_planner_may_answer_with_a_tensor_that_has_a_gradient():
    _, r = watched(straight_road(), 10, torch.tensor([2.0, 0.0], requires_grad=True), agents=(agent(0, -1.75, 0, 5),))
    assert r.speed[0, 0, -1] == pytest.approx(7)


def test_a_misread_observation_says_what_was_meant():
    (seen,), _ = watched(straight_road(), 1, agents=(agent(0, -1.75),))
    with pytest.raises(KeyError, match="did you mean 'others_history_speed'"):
        seen["other_history_speed"]
    with pytest.raises(AttributeError, match=r"needs the mark shred\.traffic_model"):
        _ = seen.position


def test_environments_give_the_same_within_their_spaces_and_forget_at_a_reset(tmp_path):
    (tmp_path / "log").write_bytes(waymo_record())
    how = {"policy": "constant-velocity", "seconds": 5}
    one = shred.DrivingEnv(tmp_path / "log", **how)
    many = shred.DrivingVectorEnv(tmp_path / "log", 2, include=["ids", "history", "map"], **how)
    start, _ = one.reset(seed=0)
    many.reset(seed=0)
    for _ in range(3):
        alone, _ = one.step(np.array([1.0, 0.0]))[0], many.step(np.array([[1.0, 0.0]] * 2))
    together, _ = many.reset(seed=[0, 0], options={"reset_mask": [False, True]})
    assert alone in one.observation_space and together in many.observation_space
    assert len(pickle.loads(pickle.dumps(alone))) == 17 and "lanes" in alone and alone.get("nonsense") is None
    for name, values in together.items():
        np.testing.assert_array_equal(values, [alone[name], start[name]], name)
    assert alone["history_speed"][-4:] == pytest.approx([8, 8.1, 8.2, 8.3]) and alone["others_source_id"][0] == "8"
