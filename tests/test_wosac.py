import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from builders import straight_road, waymo_record
from shred_learn.evaluation.wosac import motion, submission
from shred_learn.evaluation.wosac.roads import EdgeDistance
from shred_learn.evaluation.wosac.score import features, score_scene
from shred_learn.evaluation.wosac.stored import pairs_of
from shred_sim.batch import Batch
from shred_sim.scenario.sources import open_scenario
from shred_sim.scene.formats import read_scene
from shred_sim.scene.geometry import with_height
from shred_sim.scene.model import Light, Signal

SCENES = {"637f20cafde22ff8": "motion_data_one_scenario", "ee519cf571686d19": "womd_scenario_input"}
SETS = [(scene, name) for scene in SCENES for name in ("constant_velocity", "log_replay", "noisy_cv_a", "stationary")]
SETS += [("637f20cafde22ff8", "noisy_cv_c"), ("637f20cafde22ff8", "test_submission")]


def golden_trial(shared, scene_id, name):
    scenario = open_scenario(shared(f"data/womd/{SCENES[scene_id]}.tfrecord"))
    trial = next(pairs_of([scenario], shared(f"golden/{scene_id}/{name}.npz"), Batch())).trial()
    return trial.scene, trial.poses


@pytest.mark.parametrize(("scene_id", "name"), SETS)
@pytest.mark.parametrize("edition", [2024, 2025])
def test_scores_match_the_official_evaluator(shared, backend, scene_id, name, edition):
    official = json.loads(shared(f"golden/{scene_id}/{name}.json").read_text())[str(edition)]
    ours = score_scene(*golden_trial(shared, scene_id, name), edition, backend.device).figures
    assert ours["metametric"] == pytest.approx(official["metametric"], abs=1e-5)
    for key in official.keys() - {"scenario_id", "cpu_seconds", "cpu_seconds_covers"}:
        assert ours[key] == pytest.approx(official[key], abs=1e-4), key


@pytest.mark.parametrize("scene_id", SCENES)
def test_distances_match_step_by_step(shared, scene_id):
    scene, poses = golden_trial(shared, scene_id, "noisy_cv_a")
    official, ours = np.load(shared(f"golden/{scene_id}/noisy_cv_a.features.npz")), features(scene, poses)
    order = np.argsort([int(scene.log.source_id[k]) for k in scene.log.evaluated])
    for name in ("distance_to_nearest_object", "distance_to_road_edge"):
        np.testing.assert_allclose(ours[name][1, order], official[f"rollout0_{name}"], atol=5e-3)


def test_waymos_own_submission_file_is_read(cli, shared, waymo):
    given = shared("data/womd/not_scenario/test_submission.binproto")
    result = json.loads(cli("eval", "wosac", waymo, "--rollouts-file", given, "--edition", 2025, "--json")[1])
    official = json.loads(shared("golden/637f20cafde22ff8/test_submission.json").read_text())["2025"]
    assert result["metametric"] == pytest.approx(official["metametric"], abs=1e-5)
    assert set(result["by_type"]) == {"vehicle", "pedestrian"} and result["diversity"] > 0


def test_a_submission_scores_the_same_when_read_back(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(submission, "SCENES_PER_SHARD", 2)
    (tmp_path / "shard").write_bytes(b"".join(waymo_record(f"s{k}", ((-60, -1.75, 4 + k),)) for k in range(3)))
    archive, common = tmp_path / "entry.tar.gz", ["eval", "wosac", tmp_path / "shard", "--json"]
    played = json.loads(cli(*common, "--submission", archive, "--account", "a@example.org")[1])
    assert json.loads(cli(*common, "--rollouts-file", archive)[1])["metametric"] == played["metametric"]
    assert [(name, poses.shape) for name, _, poses in submission.read(archive)] == [
        (f"s{k}", (32, 1, 80, 4)) for k in range(3)
    ]
    assert "not seen the log's future" in cli(*common, "--submission", archive, "--goals", "log")[2]
    archive.write_bytes(archive.read_bytes()[:2000])
    assert "not a whole submission" in cli(*common, "--rollouts-file", archive)[2]


def test_other_logs_get_displacements_and_rates_alone_and_2023_is_marked(cli, shared):
    result = json.loads(
        cli(
            "eval",
            "wosac",
            shared("data/gpudrive/nocturne/tfrecord-00001-of-01000_307.json"),
            "--policy",
            "log",
            "--edition",
            2023,
            "--json",
        )[1]
    )
    assert (
        "metametric" not in result
        and result["average_displacement_error"] < 1e-3
        and "simulated_offroad_rate" in result
    )
    assert "unchecked" in result["notes"][0] and "baseline" in result["policy"]


def test_rollouts_for_other_agents_are_refused(cli, shared, waymo):
    code, _, error = cli("eval", "wosac", waymo, "--rollouts-file", shared("golden/ee519cf571686d19/stationary.npz"))
    assert code == 1 and "must hold exactly the agents" in error


def test_a_ring_counts_as_closed_only_if_it_is_the_longest_edge():
    spike = with_height(np.array([(0, 0), (10, -1), (10, 1), (0, 0)], float))  # the road is inside it
    longer = with_height(np.column_stack([np.arange(5.0), np.full(5, 500.0)]))
    beyond_the_tip = torch.tensor([[-3.0, 1.0, 0.0]], dtype=torch.float64)
    signs = [
        float(EdgeDistance(edges, torch.device("cpu")).of_points(beyond_the_tip).sign())
        for edges in ((spike,), (spike, longer))
    ]
    assert signs == [1, -1]


def test_headings_are_not_wrapped_for_time_to_collision():
    def seconds(leader_heading):
        poses = torch.tensor([[[[0, 0, 0, 3.14]], [[-14, 0, 0, leader_heading]]]])
        valid, size = torch.ones(1, 2, 1, dtype=torch.bool), torch.tensor([[4.0, 2, 1]] * 2)
        return float(motion.time_to_collision(poses, torch.tensor([[[10.0], [5.0]]]), valid, size, 0))

    assert [seconds(3.14), seconds(-3.14)] == pytest.approx([2.0, 5.0], abs=0.01)


@pytest.mark.parametrize(("light", "rate"), [(Light.RED, 1), (Light.FLASHING_RED, 0), (Light.GREEN, 0)])
def test_crossing_a_stop_point_on_red_is_a_violation(light, rate, tmp_path):
    (tmp_path / "log").write_bytes(waymo_record(cars=((-20.3, -1.75, 8.0),)))
    log = read_scene(str(tmp_path / "log")).log
    log = replace(log, lights=np.full((1, 91), light), light_points=np.tile([12.0, -1.75], (1, 91, 1)))
    scene = replace(straight_road(signals=(Signal(1, np.array([12.0, -1.75, 0])),)), log=log)
    poses = np.concatenate([log.position, log.heading[..., None]], axis=-1)[None, :, 11:]
    assert score_scene(scene, poses, 2025).figures["simulated_traffic_light_violation_rate"] == rate
