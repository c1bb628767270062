"""CommonRoad XML, versions 2018b and 2020a."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

from shred_sim.scene.formats.commonroad.elements import by_id
from shred_sim.scene.formats.commonroad.intersections import junction_rings, read_intersections
from shred_sim.scene.formats.commonroad.lanes import link, markings, read_lanelet
from shred_sim.scene.formats.commonroad.lights import TrafficLight, read_lights
from shred_sim.scene.formats.commonroad.obstacles import read_obstacles
from shred_sim.scene.formats.commonroad.rules import Rules
from shred_sim.scene.formats.lanelets.controls import Controls
from shred_sim.scene.formats.lanelets.countries import priority_in, side_in
from shred_sim.scene.formats.lanelets.crossings import FOOTWAY_CROSSINGS, footway_crossings
from shred_sim.scene.formats.lanelets.links import MENDED, mend_links, remove_stubs
from shred_sim.scene.formats.lanelets.network import Network
from shred_sim.scene.formats.lanelets.surfaces import DROPPED_USES, side_shown
from shred_sim.scene.formats.parsing import check_extent, expecting, load_xml, number
from shred_sim.scene.formats.tracks import HISTORY_STEPS, build_log
from shred_sim.scene.model import DERIVED_EDGES, DT_S, RoadMap, Scene

_WITH_OWN_SIGNS = ("deu", "usa", "pri", "aus", "esp", "fra", "rus", "grc", "arg", "bel", "hrv")


def read(path: Path) -> Scene:
    root = load_xml(path)
    dropped = Counter(
        planning_problems=len(root.findall("planningProblem")),
        buildings_and_phantoms=len(root.findall("environmentObstacle") + root.findall("phantomObstacle")),
    )
    with expecting("CommonRoad scenario"):
        step_s = number(root.get("timeStepSize", "0.1"))
        tracks, of_tracks = read_obstacles(root, step_s, dropped)
        start_s = min((track.times_s[0] for track in tracks), default=0.0)
        end_s = max((track.times_s[-1] for track in tracks), default=0.0)
        lights = read_lights(root, step_s, min(start_s + HISTORY_STEPS * DT_S, end_s))
        dropped["inactive_signals"] = len(root.findall("trafficLight")) - len(lights)
        road, of_road = _road(root, lights, dropped)
        log, of_log = build_log(tracks, road)
    derived = (DERIVED_EDGES, "lane neighbours", *of_road, *of_tracks, *of_log)
    return Scene(root.get("benchmarkID", path.stem), road, log, dict(+dropped), derived)


def _road(root: Element, lights: dict[str, TrafficLight], dropped: Counter[str]) -> tuple[RoadMap, tuple[str, ...]]:
    elements, signs, intersections = by_id(root, "lanelet"), by_id(root, "trafficSign"), read_intersections(root)
    lanelets = [lanelet for name, element in elements.items() if (lanelet := read_lanelet(name, element, signs))]
    check_extent(*(lanelet.left for lanelet in lanelets))
    dropped.update(DROPPED_USES[lanelet.use] for lanelet in lanelets if lanelet.use in DROPPED_USES)
    dropped["broken_lanelets"] = len(root.findall("lanelet")) - len(lanelets)
    country = root.get("benchmarkID", "").strip().lower().removeprefix("c-").partition("_")[0]
    side = side_shown(lanelets) or side_in(country)
    network = Network(lanelets, side)
    link(network, elements, dropped)
    mended = mend_links(network)
    dropped["stub_lanes"] = remove_stubs(network)
    walked = footway_crossings(lanelets, network)
    controls = Controls(network, dropped)
    rules = Rules(elements, lanelets, intersections, controls)
    of_lights = rules.place_lights(lights)
    rules.place_signs(signs, country if country in _WITH_OWN_SIGNS else "")
    road = replace(
        controls.road([(network.use_of(lanelet), lanelet.outline) for lanelet in lanelets] + walked),
        markings=tuple(line for lanelet in network.lanelets for line in markings(elements[lanelet.id])),
        junctions=junction_rings(intersections, network),
        driving_side=side,
        priority_from=priority_in(country),
    )
    used = {signal.id for signal in road.signals} | {signal.id for signal in road.pedestrian_signals}
    dropped["signals_without_a_lane"] = len(lights) - len(used)
    return road, (MENDED,) * bool(mended) + (FOOTWAY_CROSSINGS,) * bool(walked) + of_lights
