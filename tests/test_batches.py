"""One bad file never costs the results of the others."""

import json

import pytest
from PIL import Image

import shred_studio as shred
from builders import waymo_record
from conftest import python
from shred_learn.evaluation.drive import drive_test
from shred_learn.rollout.policy_handle import open_policy
from shred_learn.training.run_folder import RunFolder
from shred_sim.batch import Batch
from shred_sim.errors import InputError
from shred_sim.scenario.sources import files_in, scenarios_in
from shred_sim.scene.formats import SceneRef, read_scene

BAD = {"a.json": "truncated", "b.yaml": "unknown key 'mop'", "d.tfrecord (scene 1)": "truncated in record 1"}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Two good scenes, among a bad scene, a bad scenario and a shard that is cut off."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("shred_learn.evaluation.interplan.cases.SETS", {80: (0, 0, 0, 2, 0, 0, 0, 0)})
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.json").write_text('{"objects": [')
    (tmp_path / "in/b.yaml").write_text("mop: builtin:crossroads\n")
    (tmp_path / "in/c.tfrecord").write_bytes(waymo_record("c"))
    (tmp_path / "in/d.tfrecord").write_bytes((waymo_record("d") * 2)[:-100])
    return tmp_path


def assert_lists_the_bad_files(code, error):
    listed = error.partition("skipped 3 of the inputs")[2].splitlines()[1:]
    assert code == 1 and len(listed) == 3 and "Traceback" not in error
    for name, cause in BAD.items():
        assert any(f"in/{name}: " in line and cause in line for line in listed)


def crowds(result):
    return result["densities"][0]["figures"]["played"]["mean_group_size"]["count"]


def units(result, figure):
    return result["policies"][0]["figures"][figure]["count"]


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        ("drive in --starts 2 --seconds 1", lambda result: len(result["scenes"])),
        ("wosac in --rollouts 2", lambda result: len(result["scenes"])),
        ("interplan in --policy stationary", lambda result: len(result["cases"])),
        ("crowd in --density 0.01 --rollouts 2 --seconds 2", lambda result: crowds(result) // 2),
        ("compare idm stationary --on in --starts 1 --seconds 1", lambda r: units(r, "all mean_speed_mps")),
        ("compare idm stationary --on in --test wosac", lambda result: units(result, "metametric")),
    ],
)
def test_an_evaluation_scores_the_rest(arguments, count, cli, folder):
    code, output, error = cli("eval", *arguments.split(), "--json")
    assert_lists_the_bad_files(code, error)
    assert count(json.loads(output)) == 2 and len(json.loads(output)["skipped"]) == 3


def test_stored_rollouts_are_scored_for_the_rest(cli, folder):
    assert cli("eval", "wosac", "in", "--submission", "entry.tar.gz")[0] == 1
    code, output, error = cli("eval", "wosac", "in", "--rollouts-file", "entry.tar.gz", "--json")
    assert_lists_the_bad_files(code, error)
    assert len(json.loads(output)["scenes"]) == 2


def test_rollouts_and_figures_are_written_for_the_rest(cli, folder):
    quick = ["--rollouts", 1, "--seconds", 0.5, "--size", "200x100"]
    assert_lists_the_bad_files(*cli("rollout", "in", "-o", "out/{name}.npz", *quick)[::2])
    assert sorted(path.name for path in (folder / "out").iterdir()) == ["c.npz", "d.npz"]
    assert_lists_the_bad_files(*cli("figure", "in", "-o", "f.png", *quick)[::2])
    assert Image.open("f.png").size == (406, 100)


def test_training_runs_to_its_end_on_the_rest(cli, folder):
    code, output, error = cli("train", "in", "-o", "run", "--steps", 3000, "--threads", 1, "--set", "worlds.count=1")
    assert_lists_the_bad_files(code, error)
    assert "Finished" in output and RunFolder(folder / "run").read_metrics()[-1]["progress"] == 1


def test_a_bad_scene_in_a_later_pool_is_left_out(folder):
    code = f"""
from shred_learn.training.config import preset, with_settings
from shred_learn.training.process_group import ProcessGroup
from shred_learn.training.trainer import Trainer
from shred_sim.batch import Batch
from shred_sim.scenario.sources import scenarios_in
config = with_settings(preset("laptop"), ["worlds.count=1", "pool=1", "lifetime_steps=8"])
trainer = Trainer(config, scenarios_in([{str(folder / "in")!r}], Batch()), ProcessGroup())
trainer.start_worlds()
while len(trainer.pool.batch.skipped) < 2:
    trainer.train_once(0.1)
trainer.train_once(0.1)
trainer.close()
print(*sorted(entry.source.rpartition("/")[2] for entry in trainer.pool.batch.skipped))
"""
    assert python(code).strip() == "a.json d.tfrecord (scene 1)"


def test_the_whole_records_of_a_cut_shard_open(cli, tmp_path):
    (tmp_path / "shard").write_bytes(b"".join(waymo_record(f"s{k}") for k in range(5))[:-100])
    assert [read_scene(SceneRef(str(tmp_path / "shard"), k)).id for k in (0, 3)] == ["s0", "s3"]
    about = json.loads(cli("info", tmp_path / "shard", "--json")[1])
    assert about["scenes_in_file"] == 4 and "truncated in record 4" in about["damage"]
    assert "truncated in record 4" in cli("info", tmp_path / "shard", "--scene", 4)[2]


def test_an_unforeseen_error_costs_one_item_and_nothing_but_failures_is_an_error():
    batch = Batch()
    assert list(batch.each([1, 0, 2], lambda n: 2 // n)) == [2, 1] and "ZeroDivisionError" in batch.skipped[0].cause
    with pytest.raises(InputError, match="none of 2 inputs"):
        list(Batch().each(["absent", "missing"], read_scene))


def test_a_converted_scene_counts_once_and_kinds_of_start_stay_apart(cli, tmp_path):
    (tmp_path / "log.tfrecord").write_bytes(waymo_record())
    assert cli("convert", tmp_path / "log.tfrecord", "-o", tmp_path / "made/w.yaml")[0] == 0
    quick = ["--starts", 2, "--seconds", 1, "--json"]
    once = json.loads(cli("eval", "drive", tmp_path / "made", tmp_path / "made/w.yaml", *quick)[1])
    assert list(once["scenes"]) == [str(tmp_path / "made/w.yaml")] and (once["start"], once["placed"]) == ("log", 4)
    both = json.loads(cli("eval", "drive", tmp_path, *quick)[1])
    assert both["start"] == "mixed" and set(both["by_start"]) == {"log start, map goals", "spawn start, map goals"}


def test_a_planners_own_error_ends_the_batch_instead_of_sparing_it_the_hard_scenes(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "fragile.py").write_text("def drive(seen):\n    return 0.0, 0 / int(seen['speed'][0] < 5)\n")
    for speed in (1, 9):
        agent = f"{{position: [-60, -1.65], speed_mps: {speed}}}"
        (tmp_path / f"{speed}.yaml").write_text(f"map: builtin:crossroads\nagents: [{agent}]\n")
    with pytest.raises(ZeroDivisionError):
        drive_test(scenarios_in([tmp_path]), open_policy("fragile:drive"), 1, 0.2, Batch(), lambda *_: "")


def test_scenarios_saved_from_one_map_keep_their_outputs_apart(cli, tmp_path):
    for name in ("a", "b"):
        shred.save(shred.load("builtin:crossroads"), tmp_path / f"{name}.yaml")
        assert cli("rollout", tmp_path / f"{name}.yaml", "--seconds", 0.1, "-o", tmp_path / "{name}.npz")[0] == 0
    assert sorted(path.name for path in tmp_path.glob("*.npz")) == ["a.npz", "b.npz"]


def test_a_folder_lists_neither_stale_copies_nor_a_runs_settings_but_any_real_scenario(tmp_path):
    for name in ("t.yaml", "t_files/old.xodr", "t_files-2/map.osm", "config.yaml", "run/config.yaml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "run/metrics.jsonl").touch()
    assert files_in(tmp_path) == [str(tmp_path / "config.yaml"), str(tmp_path / "t.yaml")]


def test_the_tracks_of_a_scenario_that_cannot_be_read_are_not_replaced(cli, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "t.csv").write_text("mine")
    (tmp_path / "in/broken.yaml").write_text("mop: builtin:crossroads\ntracks: [../t.csv]\n")
    (tmp_path / "in/t.yaml").write_text("map: builtin:crossroads\n")
    assert "is an input" in cli("rollout", tmp_path / "in", "--seconds", 0.1, "-o", tmp_path / "{name}.csv")[2]
    assert (tmp_path / "t.csv").read_text() == "mine"
