"""One rollout as OpenSCENARIO 1.2: every agent follows its trajectory by position and time."""

import xml.etree.ElementTree as ET
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from shred_sim.engine.agent_types import STEER_CAP_RAD, WHEELBASE_SHARE
from shred_sim.errors import InputError
from shred_sim.files import replacing, write_whole
from shred_sim.outputs import side_file
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.presets import Preset
from shred_sim.scene.formats import opendrive, to_opendrive
from shred_sim.scene.formats.parsing import parse_xml
from shred_sim.scene.formats.tracks import USUAL_SIZE_M
from shred_sim.scene.geometry import direction
from shred_sim.scene.model import DT_S, AgentType, Scene
from shred_studio.export.road_edits import with_edits
from shred_studio.export.signal_states import signal_states
from shred_studio.render.canvas import xml_text

_WHEEL_M = 0.65  # across
_BODIES = {  # the vehicle category, and the height in metres, where the type's are not a preset's
    Preset.VAN: ("van", 2.5),
    Preset.BUS: ("bus", 3.1),
    Preset.LORRY: ("truck", 3.5),
    Preset.MOTORCYCLE: ("motorbike", 1.5),
    Preset.CHILD: ("", 1.15),
}


def _add(parent: ET.Element, path: str, **attributes: object) -> ET.Element:
    """Nested elements along a path; the last gets the attributes."""
    for tag in path.split("/"):
        parent = ET.SubElement(parent, tag)
    for name, value in attributes.items():
        # A leading $ would make a value a parameter or an expression.
        parent.set(name, f"{value:.4f}" if isinstance(value, float) else xml_text(str(value)).lstrip("$"))
    return parent


def save_openscenario(r: Rollouts, k: int, scenario: Scenario, scene: Scene, path: Path) -> list[Path]:
    """Writes the roads beside it, as OpenDRIVE, where the map came from SUMO, OpenStreetMap or OpenDRIVE."""
    unedited = to_opendrive(scenario.map)
    roads = None if unedited is None else with_edits(unedited, scene)
    roads_path = None if roads is None else side_file(path.with_suffix(".xodr"), roads)
    agents = np.flatnonzero(r.appears[k]).tolist()
    if not agents:
        raise InputError("no agent was placed, so there is no scenario to write")
    root = ET.Element("OpenSCENARIO")
    about, date = f"{scenario.title}: rollout {k} of {r.caption}", f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}"
    _add(root, "FileHeader", revMajor=1, revMinor=2, date=date, description=about, author="Shred Studio")
    _add(root, "CatalogLocations")
    network, entities, board = _add(root, "RoadNetwork"), _add(root, "Entities"), _add(root, "Storyboard")
    if roads_path:
        _add(network, "LogicFile", filepath=f"./{roads_path.name}")
    start = _add(board, "Init/Actions")
    act = _add(_add(board, "Story", name="rollout"), "Act", name="rollout")
    lit_roads = opendrive.from_xml(parse_xml(roads), "").map if roads and scene.map.signals else None
    _signals(start, act, signal_states(scene, lit_roads, r, k))
    bodies = {member.name: _BODIES[member.preset] for member in scenario.members if member.preset in _BODIES}
    for a in agents:
        name = f"agent_{r.object_id[a]}"
        _entity(_add(entities, "ScenarioObject", name=name), r, k, a, bodies.get(r.group[a]))
        if r.valid[k, a, 0]:
            _position(_add(_add(start, "Private", entityRef=name), "PrivateAction/TeleportAction"), r, k, a, 0)
        _maneuver(act, name, r, k, a)
    _at_time(_add(act, "StartTrigger"), 0.0)
    _at_time(_add(board, "StopTrigger"), r.steps * DT_S)
    ET.indent(root, " ")
    if roads and roads_path and not roads_path.exists():
        write_whole(roads_path, roads)
    with replacing(path) as draft:
        ET.ElementTree(root).write(draft, "utf-8", xml_declaration=True)
    return [path, roads_path] if roads_path else [path]


def _centre_ahead_m(r: Rollouts, k: int, a: int) -> float:
    """Of the reference point, which is on the ground: under a vehicle's rear axle, and under the centre of others."""
    wheeled = r.type[a] in (AgentType.VEHICLE, AgentType.CYCLIST)
    return WHEELBASE_SHARE * float(r.length[k, a]) / 2 if wheeled else 0.0


def _entity(parent: ET.Element, r: Rollouts, k: int, a: int, of_preset: tuple[str, float] | None) -> None:
    kind, length, width = AgentType(r.type[a]), float(r.length[k, a]), float(r.width[k, a])
    category = "bicycle" if kind == AgentType.CYCLIST else "truck" if length >= 6 else "car"
    (category, height), name = of_preset or (category, USUAL_SIZE_M[kind][2]), r.source_id[a]
    if kind == AgentType.PEDESTRIAN:
        body = _add(parent, "Pedestrian", name=name, mass=75.0, pedestrianCategory="pedestrian")
    elif kind == AgentType.OTHER:
        body = _add(parent, "MiscObject", name=name, mass=10.0, miscObjectCategory="obstacle")
    else:
        body = _add(parent, "Vehicle", name=name, vehicleCategory=category)
        _add(body, "Performance", maxSpeed=70.0, maxAcceleration=10.0, maxDeceleration=10.0)
        axles = _add(body, "Axles")
        wheels = {"wheelDiameter": _WHEEL_M, "trackWidth": 0.85 * width * (kind == AgentType.VEHICLE)}
        for tag, x, steering in (("FrontAxle", WHEELBASE_SHARE * length, STEER_CAP_RAD), ("RearAxle", 0.0, 0.0)):
            _add(axles, tag, maxSteering=steering, **wheels, positionX=x, positionZ=_WHEEL_M / 2)
    box = _add(body, "BoundingBox")
    _add(box, "Center", x=_centre_ahead_m(r, k, a), y=0.0, z=height / 2)
    _add(box, "Dimensions", width=width, length=length, height=height)
    _add(body, "Properties")


def _position(parent: ET.Element, r: Rollouts, k: int, a: int, step: int) -> None:
    heading = float(r.heading[k, a, step])
    x, y = (r.position[k, a, step, :2] - _centre_ahead_m(r, k, a) * direction(heading)).tolist()
    z = float(r.position[k, a, step, 2]) - USUAL_SIZE_M[AgentType(r.type[a])][2] / 2
    _add(parent, "Position/WorldPosition", x=x, y=y, z=z, h=heading)


def _signals(start: ET.Element, act: ET.Element, states: dict[str, list[str]]) -> None:
    """Each light's first state, and an event for each step at which any changes."""
    action = "GlobalAction/InfrastructureAction/TrafficSignalAction/TrafficSignalStateAction"
    changes = defaultdict(list)
    for name, shown in states.items():
        _add(start, action, name=name, state=shown[0])
        for step in (step for step in range(1, len(shown)) if shown[step] != shown[step - 1]):
            changes[step].append(name)
    if not changes:
        return
    group = _add(act, "ManeuverGroup", name="signals_group", maximumExecutionCount=1)
    _add(group, "Actors", selectTriggeringEntities="false")
    maneuver = _add(group, "Maneuver", name="signals_maneuver")
    for step, names in sorted(changes.items()):
        event = _add(maneuver, "Event", name=f"signals_{step}", priority="parallel")
        for n, name in enumerate(names):
            _add(_add(event, "Action", name=f"signals_{step}_{n}"), action, name=name, state=states[name][step])
        _at_time(_add(event, "StartTrigger"), step * DT_S)


def _maneuver(act: ET.Element, name: str, r: Rollouts, k: int, a: int) -> None:
    """One from a flow is added when it enters, and anybody is deleted when they leave the map."""
    group = _add(act, "ManeuverGroup", name=f"{name}_group", maximumExecutionCount=1)
    _add(_add(group, "Actors", selectTriggeringEntities="false"), "EntityRef", entityRef=name)
    maneuver, first, last = _add(group, "Maneuver", name=f"{name}_maneuver"), r.first_step[k, a], r.last_step[k, a]
    if last > 0:
        event = _add(maneuver, "Event", name=f"{name}_event", priority="override")
        if first > 0:
            entering = _add(_add(event, "Action", name=f"{name}_enters"), "GlobalAction/EntityAction", entityRef=name)
            _position(_add(entering, "AddEntityAction"), r, k, a, first)
        if last > first:
            _trajectory(event, name, r, k, a)
        _at_time(_add(event, "StartTrigger"), float(first * DT_S))
    if last < r.steps:
        event = _add(maneuver, "Event", name=f"{name}_exit", priority="override")
        leaving = _add(_add(event, "Action", name=f"{name}_leaves"), "GlobalAction/EntityAction", entityRef=name)
        _add(leaving, "DeleteEntityAction")
        _at_time(_add(event, "StartTrigger"), float((last + 1) * DT_S))


def _trajectory(event: ET.Element, name: str, r: Rollouts, k: int, a: int) -> None:
    follow = _add(_add(event, "Action", name=f"{name}_action"), "PrivateAction/RoutingAction/FollowTrajectoryAction")
    line = _add(_add(follow, "TrajectoryRef/Trajectory", name=f"{name}_trajectory", closed="false"), "Shape/Polyline")
    for step in np.flatnonzero(r.valid[k, a]).tolist():
        _position(_add(line, "Vertex", time=step * DT_S), r, k, a, step)
    _add(follow, "TimeReference/Timing", domainAbsoluteRelative="absolute", scale=1.0, offset=0.0)
    _add(follow, "TrajectoryFollowingMode", followingMode="position")


def _at_time(trigger: ET.Element, time_s: float) -> None:
    condition = _add(trigger, "ConditionGroup/Condition", name=f"at_{time_s:g}_s", delay=0.0, conditionEdge="none")
    _add(condition, "ByValueCondition/SimulationTimeCondition", value=time_s, rule="greaterOrEqual")
