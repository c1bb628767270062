"""A user's model in the policy's place."""

import json
import re
import runpy
import tarfile
from dataclasses import fields, replace
from functools import partial

import numpy as np
import pytest
import torch

import shred_studio as shred
from builders import NOWHERE, agent, logged, mirrored, straight_road, waymo_record
from conftest import ROOT
from shred_learn.evaluation.wosac import submission
from shred_sim.events import Event
from shred_sim.scenario.model import Flow
from shred_sim.scene.formats.waymo_messages import message
from shred_sim.scene.model import AgentType, Light, Signal

pytestmark = pytest.mark.filterwarnings("ignore::shred_sim.errors.ScenarioWarning")
CAR, WALKER = AgentType.VEHICLE, AgentType.PEDESTRIAN


def onward(state):
    position = state.position[:, :, -1] + 0.1 * state.velocity[:, :, -1]
    return torch.cat([position, state.heading[:, :, -1:]], dim=-1)


@shred.traffic_model
def coast(state):
    return onward(state)


def played(model, scene, seconds, rollouts=1, **keys):
    return shred.fan_out(shred.Scenario(map=NOWHERE, **keys), model, rollouts, seconds, scene=scene)


def states_of(scene, seconds, **keys):
    states = []
    return states, played(shred.traffic_model(lambda s: states.append(s) or onward(s)), scene, seconds, **keys)


@pytest.mark.parametrize("side", [1, -1], ids=["right-hand", "left-hand"])
def test_every_agent_goes_exactly_where_the_model_says(side):
    road = straight_road() if side > 0 else mirrored(straight_road())
    tracks = (-100, -1.75, 8, 0, CAR), (-50, -9, -1, 0, WALKER), (0, 9, 0, 0, CAR), (50, 9, 0, 0, AgentType.OTHER)
    scene = logged(*((x, side * y, *rest) for x, y, *rest in tracks), road=road)

    @shred.traffic_model(name="drift")
    def drift(state):
        pose = torch.cat([state.position, state.z[..., None], state.heading[..., None]], dim=-1)[:, :, -1]
        return pose + pose.new_tensor([-0.3, 0.04, 0.01, 0.02])

    r, steps = played(drift, scene, 1), np.arange(11)[:, None]
    np.testing.assert_allclose(r.position[0], scene.log.position[:, 10:11] + steps * [-0.3, 0.04, 0.01], atol=1e-3)
    np.testing.assert_allclose(r.heading[0], 0 * r.heading[0] + 0.02 * steps.T, atol=1e-5)
    assert r.speed[0, :2, -1] == pytest.approx([-3.027, 3.027], abs=2e-3)
    assert (r.policy, set(r.controller), r.ego.any()) == ("model drift", {"model"}, False)


def test_controls_move_agents_as_a_planners_do():
    model = shred.traffic_model(lambda s: torch.tensor([1.0, 0.1]).expand(*s.id.shape, 2), output="controls")
    by_model, by_planner = (
        played(driver, mirrored(straight_road()), 1, agents=(agent(0, 1.75, 0, 5),))
        for driver in (model, lambda seen: (1.0, 0.1))
    )
    np.testing.assert_allclose(by_model.position, by_planner.position)
    assert by_model.speed[0, 0, -1] == pytest.approx(6) and by_model.heading[0, 0, -1] > 0.2


class Onward(torch.nn.Module):
    def forward(self, state):
        return onward(state)


@pytest.mark.parametrize("given", [lambda state: onward(state), partial(onward), Onward(), type("Own", (Onward,), {})])
def test_marking_again_leaves_the_first_model_as_it_was(given):
    models = [shred.traffic_model(given, name=name) for name in ("first", "second")]
    labels = [played(model, straight_road(), 0.1, agents=(agent(0, -1.75),)).policy for model in models]
    assert labels == ["model first", "model second"]


def test_its_agents_are_judged_as_anybody_is():
    scene = straight_road(signals=(Signal(1, np.array([1.0, -1.75, 0]), ((Light.RED, 60.0),)),))
    cone = agent(-45, -5.25, kind=AgentType.OTHER)
    cars = agent(-5, -1.75, 0, 10), agent(-55, -5.25, 0, 10), agent(100, 1.75, 150, 5), cone
    states, r = states_of(scene, 1, agents=cars)
    faults = np.bitwise_or.reduce(r.events[0], axis=1) & (Event.RED_LIGHT | Event.COLLISION | Event.OFF_ROAD)
    assert faults.tolist() == [Event.RED_LIGHT, Event.COLLISION, Event.OFF_ROAD, Event.COLLISION]
    assert states[0].controlled.tolist() == [[True, True, True, False]]
    assert states[0].map["signals_state"].tolist() == [[Light.RED]] and states[0].map["lanes"].shape == (1, 60, 11, 2)


def test_it_has_the_logs_past_and_nothing_of_its_future():
    scene = logged((-100, -1.75, 8, 1, CAR), (-50, -9, -1, 0, WALKER))  # who faces backwards
    log, later = scene.log, np.arange(31) > 10
    log.valid[1, :4] = False
    other = replace(log, position=log.position + 9 * later[:, None], valid=log.valid & ~later, ego=None)
    (states, _), (others, _) = (states_of(each, 0.3) for each in (scene, replace(scene, log=other)))
    np.testing.assert_allclose(states[0].position[0, 0], log.position[0, :11, :2], atol=1e-4)
    assert states[2].valid[0].sum(dim=1).tolist() == [11, 9] and states[0].type.tolist() == [[1, 2]]
    assert (states[0].length[0, 0], states[0].height[0, 0], states[0].z[0, 0, 0]) == pytest.approx((4, 1.6, 0.8))
    np.testing.assert_allclose(states[2].velocity[0, :, -4:, 0], [[7.9, 8, 8, 8], [-1] * 4], atol=1e-3)
    for field in fields(states[-1]):
        np.testing.assert_equal(*(np_of(getattr(each[-1], field.name)) for each in (states, others)))


def np_of(value):
    return {name: np_of(own) for name, own in value.items()} if isinstance(value, dict) else np.asarray(value)


def test_a_newcomer_in_a_used_place_starts_with_no_history():
    flow = Flow(name="in", origin=(170, -1.75), per_hour=3000, ranges={"start_speed_mps": 30, "speed_limit_mps": 30})
    states, r = states_of(straight_road(), 12, flows=(flow,))
    for step, state in enumerate(states):
        for place in np.flatnonzero(state.id[0] >= 0):
            row = r.source_id.index(state.source_id[0, place])
            assert state.valid[0, place].sum() == min(step - r.first_step[0, row] + 1, 11)
            np.testing.assert_allclose(state.position[0, place, -1], r.position[0, row, step, :2])
    assert len({int(state.id[0, 0]) for state in states}) > 3


def test_draws_repeat_and_an_agents_own_do_not_depend_on_the_batch():
    def last_x(noise, rollouts):
        """After a random walk of three steps."""
        model = shred.traffic_model(
            lambda state: torch.nn.functional.pad(state.position[:, :, -1], (0, 1)) + noise(state)
        )
        return played(model, straight_road(), 0.3, rollouts, agents=(agent(0, -1.75),)).position[:, 0, -1, 0]

    own, before = last_x(lambda state: state.normal(3), 400), torch.get_rng_state()
    assert own[:2].tolist() == last_x(lambda state: state.normal(3), 2).tolist()
    assert own.std() == pytest.approx(np.sqrt(3), rel=0.1) and abs(own.mean()) < 0.3
    first, second = (last_x(lambda state: torch.randn(2, 1, 3), 2) for _ in range(2))
    assert first.tolist() == second.tolist() and first[0] != first[1] and torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda poses: poses[0], r"of shape \(2, 1, 3\) for x, y and heading, .* not shape \(1, 3\)"),
        (lambda poses: None, "not None"),
        (lambda poses: poses.long(), "not torch.int64 values"),
        (
            lambda poses: poses / torch.tensor([1, 0])[:, None, None],
            "not a finite number for 'me #1' in world 1 at 0.0",
        ),
        (lambda poses: 0 * poses, "over 50 m from its last .* not changes of them"),
        (lambda poses: poses.half(), "torch.float16 .* needs float64"),
    ],
)
def test_a_wrong_answer_is_explained(answer, cause):
    model = shred.traffic_model(lambda state: answer(onward(state)), name="mine")
    with pytest.raises(shred.InputError, match=f"^model mine .*{cause}"):
        played(model, straight_road(), 0.1, 2, agents=(agent(100, -1.75, name="me"),))


@pytest.fixture
def shard(tmp_path):
    cars = [((-60, -1.75, 5 + k), (-30, -1.75, 6)) for k in range(2)]
    (tmp_path / "shard").write_bytes(b"".join(waymo_record(f"s{k}", own) for k, own in enumerate(cars)))
    return tmp_path / "shard"


def test_it_can_be_the_traffic_of_an_environment(shard):
    env = shred.DrivingEnv(shred.load(shard, 0), policy=coast)
    for _ in range(2):
        env.reset(seed=0)
        seen = [env.step(np.zeros(2))[0] for _ in range(5)][-1]
        assert seen["others_position"][0] == pytest.approx((-21, -1.75), abs=1e-3)
    assert env.rollouts().controller == ("external", "model")


def test_the_code_in_the_guide_runs():
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs/own-models.md").read_text("utf-8"), re.DOTALL):
        exec(block, names)
    assert names["futures"].policy == "model coast" and "others_id" in names["env"].observation_space.spaces


def header_of(archive):
    with tarfile.open(archive) as shards:
        assert shards.getnames() == ["submission.binproto-00000-of-00001"]
        return type(message("Submission")).FromString(shards.extractfile(shards.next() or shards.members[0]).read())


def test_the_example_is_scored_and_submitted(shard, tmp_path, capsys):
    runpy.run_path(str(ROOT / "examples/traffic_model.py"))["main"](str(shard), str(tmp_path / "entry.tar.gz"))
    lines, entry = capsys.readouterr().out.splitlines(), header_of(tmp_path / "entry.tar.gz")
    assert lines[0].startswith("model follow-the-leader, map goals: meta-metric 0.") and "minADE 0.00 m" in lines[1]
    assert (entry.submission_type, entry.unique_method_name, entry.num_model_parameters) == (
        1,
        "follow-the-leader",
        "1K",
    )
    assert entry.acknowledge_complies_with_closed_loop_requirement and entry.HasField("uses_lidar_data")
    for scene in entry.scenario_rollouts:
        tracks = [track for joint in scene.joint_scenes for track in joint.simulated_trajectories]
        assert [(track.object_id, len(track.center_z)) for track in tracks] == [(7, 80), (8, 80)] * 32
        assert len({track.center_x[-1] for track in tracks}) > 32


def test_a_folder_of_stored_rollouts_is_matched_scored_and_submitted(cli, shard, tmp_path):
    folder, archive = tmp_path / "stored", tmp_path / "entry.tar.gz"
    assert cli("rollout", shard, "--policy", "test_traffic_models:coast", "-o", folder / "x{name}.npz")[0] == 0
    common = "eval", "wosac", shard, "--rollouts-file", folder, "--submission", archive, "--threads", 1, "--json"
    ours = json.loads(cli(*common, "--model-parameters", "7m")[1])
    assert ours["average_displacement_error"] < 1e-3 and len(ours["scenes"]) == 2
    assert header_of(archive).acknowledge_complies_with_closed_loop_requirement
    loaded = [shred.load_rollouts(path) for path in sorted(folder.iterdir())]
    assert shred.score_wosac(shard, stored=loaded)["metametric"] == ours["metametric"]
    assert loaded[0].policy == "model test_traffic_models:coast"

    for path in list(folder.iterdir()):  # as another program would write them, with the agents in another order
        with np.load(path) as file:
            name, arrays = file["scene_id"], {key: file[key][:, ::-1] for key in ("x", "y", "z", "heading")}
        path.unlink()
        np.savez(folder / f"{name}.npz", object_id=[8, 7], **arrays)
    (folder / "s0.npz").unlink()
    code, output, errors = cli(*common)
    assert code == 1 and "has no rollouts for scene s0" in errors and "--closed-loop" in json.loads(output)["notes"][-1]
    [(name, ids, poses)] = submission.read(archive)
    assert (name, ids.tolist(), poses[0, :, -1, 0].tolist()) == ("s1", [7, 8], pytest.approx([-6, 24], abs=1e-2))
    assert not header_of(archive).acknowledge_complies_with_closed_loop_requirement


@pytest.mark.parametrize(
    ("policy", "rollouts", "cause"), [("log", 32, "not seen the log's future"), ("stationary", 2, "not 2 of 80")]
)
def test_stored_rollouts_that_the_challenge_forbids_are_not_submitted(shard, tmp_path, policy, rollouts, cause):
    scenario = shred.load(shard, 0)
    with pytest.raises(shred.InputError, match=cause):
        shred.score_wosac(scenario, stored=shred.fan_out(scenario, policy, rollouts), submission=tmp_path / "e.tar.gz")
    assert not (tmp_path / "e.tar.gz").exists()


def test_a_misspelt_keyword_is_named(shard):
    with pytest.raises(shred.InputError, match="did you mean 'edition'"):
        shred.score_wosac(shard, coast, editon=2025)
