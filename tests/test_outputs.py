"""No output replaces an input, and no file that the user did not name is replaced."""

import os
import shutil
import xml.etree.ElementTree as ET

import numpy as np
import pytest

import shred_studio as shred
from builders import TRACKS, waymo_record
from shred_learn.policy.card import policy_path
from shred_sim import files
from shred_sim.scene.formats import read_scene

QUICK = ["--rollouts", 1, "--seconds", 0.5]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text(TRACKS)


@pytest.mark.parametrize("spelling", ["t.csv", "./sub/../t.csv", "link.csv", "hard.csv", "alias/t.csv"])
def test_tracks_are_not_replaced_however_the_path_is_spelled(spelling, cli, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "link.csv").symlink_to("t.csv")
    (tmp_path / "alias").symlink_to(tmp_path)
    os.link("t.csv", "hard.csv")
    code, _, error = cli("rollout", "builtin:crossroads", "--tracks", "t.csv", "-o", "first.npz", "-o", spelling)
    assert code == 1 and "is an input" in error
    assert (tmp_path / "t.csv").read_text() == TRACKS and not (tmp_path / "first.npz").exists()


@pytest.mark.parametrize(
    ("arguments", "victim"),
    [
        ("rollout scene.npz -o scene.npz", "scene.npz"),
        ("rollout builtin:crossroads --policy policy.png -o policy.png", "policy.png"),
        ("rollout . -o {name}.csv", "t.csv"),
        ("figure scene.png -o scene.png", "scene.png"),
        ("eval crowd scene.png -o scene.png", "scene.png"),
        ("eval wosac scene.npz --submission scene.npz", "scene.npz"),
        ("convert t.yaml -o t.yaml --overwrite", "t.yaml"),
        ("train builtin:crossroads -o run --init run --overwrite", "run/policy.safetensors"),
        ("train run/config.yaml -o run --overwrite", "run/config.yaml"),
    ],
)
def test_no_command_replaces_what_it_reads(arguments, victim, cli, tmp_path):
    (tmp_path / "run").mkdir()
    for name in ("scene.npz", "scene.png"):  # scenes are told by their content
        (tmp_path / name).write_bytes(waymo_record())
    for name in ("policy.png", "run/policy.safetensors"):
        shutil.copy(policy_path(None), name)
    (tmp_path / "t.yaml").write_text("map: builtin:crossroads\ntracks: t.csv\n")
    (tmp_path / "run/config.yaml").write_text("map: builtin:crossroads\n")
    before = (tmp_path / victim).read_bytes()
    code, _, error = cli(*arguments.split())
    assert code == 1 and "is an input" in error and (tmp_path / victim).read_bytes() == before


def test_python_keeps_its_inputs_too(tmp_path):
    scenario = shred.load("builtin:crossroads", tracks=["t.csv"])
    futures = shred.fan_out(scenario, rollouts=1, seconds=0.5)
    for write in (lambda: shred.draw(scenario, futures, "t.csv"), lambda: shred.save(scenario, "t.csv")):
        with pytest.raises(shred.InputError, match=r"is an input|is another kind of file"):
            write()
    assert (tmp_path / "t.csv").read_text() == TRACKS


def test_a_path_that_cannot_be_written_is_named_before_the_work(cli):
    assert "t.csv is not a folder" in cli("rollout", "builtin:crossroads", "-o", "t.csv/a.png", "--policy", "x")[2]


def test_the_roads_of_an_openscenario_file_replace_no_other_file(cli, tmp_path):
    pytest.importorskip("sumo")
    (tmp_path / "mine.xodr").write_text("my own roads")
    (tmp_path / "mine.xosc").write_text("an earlier export")
    for _ in range(2):
        code, output, _ = cli("rollout", "builtin:t-junction", "-o", "mine.xosc", *QUICK)
        assert code == 0 and "mine-2.xodr" in output
    assert (tmp_path / "mine.xodr").read_text() == "my own roads" and len(list(tmp_path.glob("*.xodr"))) == 2
    assert read_scene(ET.parse("mine.xosc").find(".//LogicFile").get("filepath")).map.lanes


def test_a_renamed_scenario_keeps_its_scene(cli, tmp_path):
    for name in "AB":
        (tmp_path / name).write_bytes(waymo_record(name))
    assert cli("convert", "A", "-o", "w.yaml")[0] == 0
    os.rename("w.yaml", "first.yaml")
    assert "w_files-2" in cli("convert", "B", "-o", "w.yaml")[1]
    assert "w_files-2" in cli("convert", "B", "-o", "w.yaml", "--overwrite")[1]
    assert [read_scene(shred.load(name).map).id for name in ("first.yaml", "w.yaml")] == ["A", "B"]


def test_every_scenario_and_scene_gets_a_name_of_its_own(cli, tmp_path):
    for name in ("left", "right"):
        (tmp_path / f"{name}.yaml").write_text("map: builtin:t-junction\ntraffic: {vehicle: 1}\n")
    for name in ("val.tfrecord-00000-of-00002", "val.tfrecord-00001-of-00002", "town.v2.tfrecord"):
        (tmp_path / name).write_bytes(waymo_record() * 2)
    calls = [["left.yaml"], ["right.yaml"], ["town.v2.tfrecord", "--scene", 0], ["town.v2.tfrecord", "--scene", 1]]
    for call in [*calls, *([path.name, "--scene", 0] for path in tmp_path.glob("val*"))]:
        assert cli("rollout", *call, "-o", "out/{name}.npz", *QUICK)[0] == 0
    assert sorted(path.stem for path in (tmp_path / "out").iterdir()) == [
        *("left", "right", "town-v2", "town-v2.2"),
        *("val-tfrecord-00000-of-00002", "val-tfrecord-00001-of-00002"),
    ]
    assert np.load("out/left.npz")["x"].shape[:2] == (1, 1)


def test_exported_cases_replace_an_edited_one_only_when_asked(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("shred_learn.evaluation.interplan.cases.SETS", {80: (0, 0, 0, 1, 0, 0, 0, 0)})
    export = ["eval", "interplan", "builtin:country-road", "--policy", "stationary", "--export", "cases"]
    assert cli(*export)[0] == cli(*export)[0] == 0
    case = tmp_path / "cases/nudge-000.yaml"
    case.write_text("# mine\n" + case.read_text())
    assert "--overwrite" in cli(*export)[2] and case.read_text().startswith("# mine")
    assert cli(*export, "--overwrite")[0] == 0 and case.read_text().startswith("version")


def test_the_windows_snapshot_for_training_spares_a_scenario_in_the_folder(tmp_path):
    from shred_studio.editor.document import Document
    from shred_studio.editor.training import Snapshot

    (tmp_path / "scenario.yaml").write_text("mine")
    document = Document.open(shred.load("builtin:avenue"), "builtin:avenue")
    snapshot = Snapshot(document, tmp_path)
    snapshot.write()
    assert (tmp_path / "scenario.yaml").read_text() == "mine" and shred.load(snapshot.path) == document.scenario


def test_a_file_that_a_reader_holds_for_a_moment_is_still_replaced(tmp_path, monkeypatch):
    refusals, move = [PermissionError(13, "Access is denied")] * 2, os.replace

    def as_on_windows(draft, target):
        if refusals:
            raise refusals.pop()
        move(draft, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    files.write_whole(tmp_path / "t.csv", b"new")
    assert (tmp_path / "t.csv").read_bytes() == b"new"
