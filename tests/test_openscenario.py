"""What an exported OpenSCENARIO file says of positions, exits and lights."""

import sysconfig
import xml.etree.ElementTree as ET
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
import xmlschema

import shred_studio as shred
from opendrive_files import crossroads, road, signal, tag, write
from osm_maps import osm, way
from shred_learn.rollout.fanout import fan_out
from shred_sim.errors import ScenarioWarning
from shred_sim.files import asset
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.overlay import scene_of
from shred_sim.scene.formats import SceneRef, read_scene, to_opendrive
from shred_sim.scene.lane_index import lane_index
from shred_sim.scene.lights import signal_schedules
from shred_sim.scene.model import Light
from shred_studio.export.openscenario import save_openscenario

BULBS = {Light.RED: "on;off;off", Light.YELLOW: "off;on;off", Light.GREEN: "off;off;on"}


@pytest.fixture(scope="module")
def schema():
    return xmlschema.XMLSchema(str(Path(sysconfig.get_path("purelib"), "schemas/OpenSCENARIO_1_2.xsd")))


@pytest.fixture
def export(schema, tmp_path):
    def run(source, agents, seconds, change=lambda r: r):
        scenario, scene = Scenario(map=source, agents=agents), read_scene(source)
        r = change(fan_out(scenario, rollouts=1, seconds=seconds, scene=scene))
        save_openscenario(r, 0, scenario, scene, tmp_path / "out.xosc")
        schema.validate(tmp_path / "out.xosc")
        return r, ET.parse(tmp_path / "out.xosc").getroot()

    return run


def car(x, y, speed_mps=0):
    return {"name": f"car {x}", "position": (x, y), "speed_mps": speed_mps, "controller": "constant-velocity"}


def time_of(event):
    return float(event.find(".//SimulationTimeCondition").get("value"))


def bulbs_at(root, time_s):
    parts = [root.find(".//Init"), *(event for event in root.iter("Event") if time_of(event) <= time_s + 1e-6)]
    return {a.get("name"): a.get("state") for part in parts for a in part.iter("TrafficSignalStateAction")}


def test_a_vehicle_is_placed_by_its_rear_axle_and_deleted_when_it_leaves(export, tmp_path):
    walker = {"name": "walker", "type": "pedestrian", "position": (10, -3), "controller": "constant-velocity"}
    r, root = export(write(tmp_path, road()), [car(80, -1.75, 10), car(95, 1.75, 3), walker], 4)
    for a, sign in enumerate((1, -1)):
        body, start = root.findall(".//Vehicle")[a], root.findall(".//Init//WorldPosition")[a]
        ahead, wheelbase = float(body.find(".//Center").get("x")), float(body.find(".//FrontAxle").get("positionX"))
        assert float(body.find(".//RearAxle").get("positionX")) == 0 and float(start.get("z")) == 0
        assert 1 < ahead < r.length[0, a] / 2 and ahead < wheelbase < ahead + r.length[0, a] / 2
        assert float(start.get("x")) + sign * ahead == pytest.approx(r.position[0, a, 0, 0], abs=1e-3)
    assert float(root.find(".//Pedestrian//Center").get("x")) == 0
    (leaving,) = [event for event in root.iter("Event") if event.find(".//DeleteEntityAction") is not None]
    assert leaving.find(".//EntityAction").get("entityRef") == f"agent_{r.object_id[0]}"
    assert time_of(leaving) == pytest.approx(r.valid[0, 0].sum() / 10) and time_of(leaving) < 3


def test_one_that_leaves_in_the_first_step_is_deleted_too(export, tmp_path):
    _, root = export(write(tmp_path, road()), [car(50, -1.75)], 1, lambda r: replace(r, valid=r.valid.cumsum(2) == 1))
    assert [time_of(event) for event in root.iter("Event")] == [0.1] and root.find(".//DeleteEntityAction") is not None


def test_lights_are_written_under_their_opendrive_ids(export, tmp_path):
    on = {arm: tag("signals", signal(1000001, 84, name=arm), signal(1000002, 87, name=f"walk {arm}")) for arm in "ws"}
    source = write(tmp_path, crossroads(on))
    r, root = export(source, [car(-50, -1.75)], 30)
    assert (tmp_path / "out.xodr").read_text() == Path(source).read_text()
    lights, walked = signal_schedules(read_scene(source)), set()
    for step in range(0, 300, 3):
        shown = bulbs_at(root, step / 10)
        assert all(shown[light.id] == BULBS[plan.at(step, r.signal_clock[0])] for light, plan in lights)
        walked |= {(shown["w"], shown["walk w"])}
    assert {cars for cars, walkers in walked if walkers == "off;on"} == {"on;off;off"}


def test_a_converted_map_shows_each_movement_its_own_light(export, tmp_path):
    """The converter names a light after its link in the network, which the network's own reader also knows."""
    pytest.importorskip("sumo")
    r, root = export("builtin:boulevard", [car(-200, -8)], 40)
    links = read_scene(str(asset("maps", "boulevard.net.xml.gz")))
    in_file = {entry.get("id") for entry in ET.parse(tmp_path / "out.xodr").iter("signal")}
    plans = {light.id.replace(" ", "_"): plan for light, plan in signal_schedules(links)}
    assert set(bulbs_at(root, 0)) == in_file and len(in_file) > 40
    for step in np.arange(0, 400, 20):
        expected = {name: BULBS[plans[name].at(step, r.signal_clock[0])] for name in in_file}
        assert bulbs_at(root, step / 10) == expected


def test_a_preset_gives_the_category_and_the_height(export, tmp_path):
    agents = [car(20, -1.75) | {"preset": "van"}, car(50, -1.75) | {"preset": "bus"}, car(70, -3) | {"preset": "child"}]
    _, root = export(write(tmp_path, road()), agents, 0.2)
    assert [vehicle.get("vehicleCategory") for vehicle in root.iter("Vehicle")] == ["van", "bus"]
    assert [float(box.get("height")) for box in root.iter("Dimensions")] == [2.5, 3.1, 1.15]


def exported_roads(tmp_path, source, edits, position):
    scenario = Scenario(map=source, agents=[car(*position)], map_edits=edits)
    shred.draw(scenario, fan_out(scenario, rollouts=1, seconds=0.2), tmp_path / "out.xosc", size=(64, 64))
    return scene_of(shred.load(tmp_path / "out.xodr")).map


def lane_at(roads, x, y):
    return int(lane_index(roads.lanes).tree.nearest(shapely.Point(x, y)))


def test_the_roads_have_the_map_edits(tmp_path):
    edits = [
        {"speed_limit_mps": 5, "polygon": [(20, -4), (40, -4), (40, 0), (20, 0)]},
        {"stop_sign": (60, 2)},
        {"crosswalk": [(80, -4), (80, 4)]},
    ]
    source = write(tmp_path, road())
    roads, usual = exported_roads(tmp_path, source, edits, (10, -1.75)), read_scene(source).map.lanes[0]
    limits = [roads.lanes[lane_at(roads, *xy)].speed_limit_mps for xy in ((22, -2), (38, -2), (42, -2))]
    assert limits == pytest.approx([5, 5, usual.speed_limit_mps], abs=1e-3)
    assert 5 not in [roads.lanes[lane_at(roads, *xy)].speed_limit_mps for xy in ((18, -2), (30, 2))]
    ((sign,), (ring,)) = roads.stop_signs, roads.crosswalks
    assert [roads.lanes[lane].points[0, :2].round(2).tolist() for lane in sign.lanes] == [[60, 1.75]]
    assert shapely.Polygon(ring).bounds == pytest.approx((78.25, -4, 81.75, 4), abs=1e-3)


def test_converted_roads_have_a_stop_sign_at_its_junction_and_a_closure_as_an_obstacle(tmp_path):
    edits = [{"stop_sign": (-12, -1.65)}, {"close": [(40, -3.3), (60, -3.3), (60, 0), (40, 0)]}]
    with pytest.warns(ScenarioWarning, match=r"out\.xodr has each closure as an obstacle"):
        roads = exported_roads(tmp_path, "builtin:t-junction", edits, (-40, -1.65))
    played = scene_of(Scenario(map="builtin:t-junction", map_edits=edits)).map
    line = played.stop_signs[-1].position
    starts = [roads.lanes[lane].points[0] for sign in roads.stop_signs for lane in sign.lanes]
    assert min(np.linalg.norm(start - line) for start in starts) < 1
    (closure,) = ET.parse(tmp_path / "out.xodr").iterfind("road/objects/object[@name='closure']")
    outline = shapely.Polygon([(float(c.get("u")), float(c.get("v"))) for c in closure.iter("cornerLocal")])
    assert closure.get("type") == "obstacle" and outline.area == pytest.approx(played.closures[0].area.area, abs=0.01)


def test_converted_roads_follow_the_opendrive_schema(tmp_path):
    """The built-in map has crosswalks, and the other two junctions that share their lights."""
    pytest.importorskip("sumo")
    streets = way((0, 100), (100, 100), (108, 100), (200, 100)), *(way((x, 0), (x, 100), (x, 200)) for x in (100, 108))
    lights = {(x, 100): {"highway": "traffic_signals"} for x in (100, 108)}
    (tmp_path / "map.osm").write_bytes(osm(*streets, nodes=lights))
    schema = xmlschema.XMLSchema(str(Path(sysconfig.get_path("purelib"), "schemas/opendrive_17_core.xsd")))
    for source in (str(tmp_path / "map.osm"), "builtin:t-junction"):
        roads = ET.fromstring(to_opendrive(SceneRef(source)))
        schema.validate(roads)
        assert roads.findall("controller") or roads.findall("road/objects/object")
