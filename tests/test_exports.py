import csv
import hashlib
import json
import shutil
import sysconfig
import threading
import xml.etree.ElementTree as ET
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import xmlschema
import yaml
from PIL import Image

from builders import waymo_record
from conftest import ROOT
from shred_sim.scene.formats import read_scene
from shred_studio import samples

ODD = """\
map: builtin:t-junction
traffic: {vehicle: 2, pedestrian: 1, cyclist: 1}
agents:
  - {name: '=HYPERLINK("x")', position: [-30, -1.75], speed_mps: 5}
  - {name: '$a <b> & "c"', type: obstacle, position: [30, -3]}
"""


def test_csv_and_openscenario_hold_the_rollouts_and_keep_text_as_text(cli, tmp_path):
    pytest.importorskip("sumo")
    (tmp_path / "s.yaml").write_text(ODD)
    outputs = [part for ending in ("npz", "csv", "xosc") for part in ("-o", tmp_path / f"r.{ending}")]
    assert cli("rollout", tmp_path / "s.yaml", *outputs, "--rollouts", 3, "--seconds", 1, "--pick", 2)[0] == 0
    arrays, rows = np.load(tmp_path / "r.npz"), list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert len(rows) == 3 * 6 * 11 and rows[0]["group"] == '\'=HYPERLINK("x")'
    assert float(rows[-1]["x"]) == pytest.approx(arrays["x"][2, -1, -1], abs=1e-4) and rows[-1]["time_s"] == "1.0"
    xmlschema.validate(
        str(tmp_path / "r.xosc"), str(Path(sysconfig.get_path("purelib"), "schemas/OpenSCENARIO_1_2.xsd"))
    )
    root = ET.parse(tmp_path / "r.xosc").getroot()
    ahead = float(root.find(".//Center").get("x"))
    path = [
        float(p.get("x")) + ahead * np.cos(float(p.get("h"))) for p in root.find(".//Polyline").iter("WorldPosition")
    ]
    assert (
        path[1:] == pytest.approx(arrays["x"][2, 0], abs=1e-3)
        and root.find(".//MiscObject").get("name") == 'a <b> & "c" #1'
    )
    roads = read_scene(str(tmp_path / root.find(".//LogicFile").get("filepath"))).map
    assert roads.bounds == pytest.approx(read_scene("builtin:t-junction").map.bounds, abs=1.5)


def test_a_folder_exports_scene_by_scene_and_as_one_figure(cli, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.tfrecord").write_bytes(waymo_record() * 3)
    quick = ["--rollouts", 2, "--seconds", 1, "--size", "300x200"]
    assert cli("rollout", tmp_path / "in", "-o", tmp_path / "out/{name}.png", *quick, "--follow", 7)[0] == 0
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.2.png", "a.3.png", "a.png"]
    for ending in ("png", "svg"):
        assert (
            cli(
                "figure", tmp_path / "in", "builtin:roundabout", "-o", tmp_path / f"f.{ending}", "--columns", 2, *quick
            )[0]
            == 0
        )
    assert Image.open(tmp_path / "f.png").size == (606, 406)
    assert len(ET.parse(tmp_path / "f.svg").findall("{*}svg")) == 4 + 1  # and the band


@pytest.mark.parametrize(
    "arguments",
    [
        ["womd/womd_scenario_input.tfrecord"],
        ["av2/0a1e6f0a-1817-4a98-b02e-db8c9327d151"],
        [
            "lanelet2/taf_bw/k733/k733_2020-09-15.osm",
            "--tracks",
            "lanelet2/taf_bw/k733/vehicle_tracks_000.csv",
            "--window",
            "90,99",
        ],
    ],
)
def test_a_converted_scenario_plays_the_same_after_a_move(cli, shared, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(shared("data"))
    assert cli("convert", *arguments, "-o", tmp_path / "here/s.yaml")[0] == 0
    assert "--overwrite" in cli("convert", *arguments, "-o", tmp_path / "here/s.yaml")[2]
    shutil.move(tmp_path / "here", tmp_path / "there")
    assert "shared" not in (tmp_path / "there/s.yaml").read_text()
    for name, source in (("a", arguments), ("b", [tmp_path / "there/s.yaml"])):
        assert cli("rollout", *source, "-o", tmp_path / f"{name}.npz", "--rollouts", 1, "--seconds", 1)[0] == 0
    np.testing.assert_array_equal(np.load(tmp_path / "a.npz")["x"], np.load(tmp_path / "b.npz")["x"])


def test_the_schema_accepts_the_examples_and_every_key(cli):
    schema = json.loads(cli("schema")[1])
    for path in (ROOT / "scenarios").glob("*.yaml"):
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"map": "a", "ranges": {"vehicle": {"throttle": 9}}}, schema)
    jsonschema.validate(yaml.safe_load((ROOT / "tests/released/v1/every-key.yaml").read_text()), schema)


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    (tmp_path / "served/owner").mkdir(parents=True)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "served"))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setenv("SHRED_SAMPLE_MIRROR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield tmp_path / "served/owner"
    server.shutdown()
    server.server_close()


def test_a_sample_needs_its_terms_accepted_and_its_hash_right(cli, mirror, tmp_path, monkeypatch):
    content, target = waymo_record(), tmp_path / "got/scene"
    monkeypatch.setitem(
        samples.SAMPLES,
        "test",
        samples.Sample("test", "", "Only for tests.", {"owner/scene": hashlib.sha256(content).hexdigest()}),
    )
    fetch = ["sample", "test", "-o", target.parent]
    assert "Only for tests." in cli("sample")[1] and "--accept-terms" in cli(*fetch)[2]
    assert "404" in cli(*fetch, "--accept-terms")[2]
    (mirror / "scene").write_bytes(content[:-1])
    assert "SHA-256" in cli(*fetch, "--accept-terms")[2] and not target.exists()
    (mirror / "scene").write_bytes(content)
    assert cli(*fetch, "--accept-terms")[1].strip() == str(target) and target.read_bytes() == content


def test_the_samples_hashes_are_those_of_the_real_files(shared):
    for name, digest in (pair for sample in samples.SAMPLES.values() for pair in sample.files.items()):
        assert hashlib.sha256(next(shared("data").rglob(Path(name).name)).read_bytes()).hexdigest() == digest
