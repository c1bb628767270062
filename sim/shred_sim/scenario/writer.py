"""Writes scenario YAML. Saving over a document changes only what was edited, so comments and layout survive."""

import io
import math
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString
from shapely import Polygon

from shred_sim.errors import InputError
from shred_sim.files import replacing
from shred_sim.scenario.document import load, round_trip, word
from shred_sim.scenario.model import Agent, Controller, Goal, GoalKind, Goals, Member, Region, Scenario
from shred_sim.scenario.parameters import Ranges
from shred_sim.scenario.reader import VERSION, from_document, parse_scenario
from shred_sim.scene.formats import BUILTIN
from shred_sim.scene.model import ROAD_USERS

Tree = dict[str, Any]
_ONE_LINE = ("goal", "traffic")
_MOST_ON_A_LINE = 16  # numbers


def save_scenario(scenario: Scenario, path: Path, original: bytes | None = None) -> bytes:
    """`original` is the document that the scenario was read from; by default, whatever scenario is at `path`."""
    if original is None and path.is_file():
        original = path.read_bytes()
    content = dump_scenario(scenario, path.absolute().parent, original)
    with replacing(path) as draft:
        draft.write_bytes(content)
    return content


def dump_scenario(scenario: Scenario, folder: Path, original: bytes | None = None) -> bytes:
    wanted, comments = to_tree(scenario, folder), []
    document = _styled(wanted)
    with suppress(InputError):  # what is not a scenario has no layout to keep
        if original:
            kept = load(original)
            _patch(kept, to_tree(from_document(kept, folder), folder), wanted)
            if not any(word(key) == "version" for key in kept):
                kept.insert(0, "version", VERSION)
            comments = _comments(original)
            if to_tree(parse_scenario(_dump(kept), folder), folder) == wanted:
                document = kept
    content = _dump(document)
    written = _comments(content)
    # A comment belongs to the entry before it, and would go when that does.
    return content + "".join(f"{comment}\n" for comment in comments if comment not in written).encode()


def to_tree(scenario: Scenario, folder: Path) -> Tree:
    """The scenario as plain values, leaving out defaults."""
    ref = scenario.map
    traffic = scenario.traffic and {kind.label: n for kind, n in zip(ROAD_USERS, scenario.traffic, strict=True)}
    return _given(
        version=VERSION,
        name=scenario.name,
        map=_relative(ref.source, folder),
        scene=ref.index or None,
        tracks=[_relative(path, folder) for path in ref.tracks] or None,
        window_s=ref.window_s and _numbers(ref.window_s),
        crop=ref.crop and [_numbers(ref.crop[:2]), _numbers(ref.crop[2:])],
        start=scenario.start and scenario.start.value,
        goals=None if scenario.goals == Goals.MAP else scenario.goals.value,
        seed=scenario.seed or None,
        signal_time_s=_number(scenario.signal_time_s),
        traffic=traffic,
        regions=[_region(region) for region in scenario.regions] or None,
        agents=[_agent(agent) for agent in scenario.agents] or None,
        ranges={kind.label: _ranges(ranges) for kind, ranges in scenario.ranges.items() if ranges} or None,
    )


def _relative(source: str, folder: Path) -> str:
    if not source.lower().startswith(BUILTIN):
        with suppress(ValueError):  # no relative path leads to another drive
            return Path(os.path.relpath(source, folder.resolve())).as_posix()
    return source


def _given(**entries: Any) -> Tree:
    return {key: value for key, value in entries.items() if value is not None}


def _number(value: float | None) -> float | None:
    return None if value is None else int(value) if float(value).is_integer() else float(value)


def _numbers(values: Any) -> list[Any]:
    return [_number(value) for value in values]


def _span(low: float, high: float) -> Any:
    return _number(low) if low == high else _numbers((low, high))


def _ranges(ranges: Ranges) -> Tree:
    return {name: _span(values.low, values.high) for name, values in ranges.items()}


def _goal(goal: Goal) -> Any:
    if goal.kind in (GoalKind.MAP, GoalKind.NONE):
        return None if goal.kind == GoalKind.MAP else "none"
    points = [_numbers(point) for point in goal.points]
    where = goal.region if goal.kind == GoalKind.REGION else points[0] if goal.kind == GoalKind.POINT else points
    return {goal.kind.value: where} | ({"then": "stop"} if goal.stop else {})


def _behaviour(member: Member) -> Tree:
    controller = None if member.controller == Controller.POLICY else member.controller.value
    return _given(controller=controller, goal=_goal(member.goal), ranges=_ranges(member.ranges) or None)


def _polygon(polygon: Polygon) -> Tree:
    outer, *holes = ([_numbers(c) for c in ring.coords[:-1]] for ring in (polygon.exterior, *polygon.interiors))
    return _given(polygon=outer, holes=holes or None)


def _region(region: Region) -> Tree:
    parts = [_polygon(part) for part in region.area.geoms]
    shape = parts[0] if len(parts) == 1 else {"polygons": parts}
    return {"name": region.name, "type": region.type.label, "count": _span(*region.count)} | _behaviour(region) | shape


def _agent(agent: Agent) -> Tree:
    return _given(
        name=agent.name,
        type=agent.type.label,
        track=int(agent.track)
        if agent.track and agent.track.isdecimal() and agent.track == str(int(agent.track))
        else agent.track,
        removed=agent.removed or None,
        position=agent.position and _numbers(agent.position),
        heading_deg=_number(agent.heading_deg),
        speed_mps=_number(agent.speed_mps),
    ) | _behaviour(agent)


def _styled(value: Any, key: str = "") -> Any:
    node: CommentedMap | CommentedSeq
    if isinstance(value, dict):
        node, flow = CommentedMap({name: _styled(item, name) for name, item in value.items()}), key in _ONE_LINE
    elif isinstance(value, list):
        node, flow = CommentedSeq([_styled(item) for item in value]), _size(value) <= _MOST_ON_A_LINE
    else:
        return DoubleQuotedScalarString(value) if isinstance(value, str) and not value.isprintable() else value
    if flow:
        node.fa.set_flow_style()
    return node


def _size(value: Any) -> float:
    return math.inf if isinstance(value, dict) else sum(map(_size, value)) if isinstance(value, list) else 1


def _patch(node: CommentedMap, old: Tree, new: Tree) -> None:
    """Change the user's mapping, which means `old`, so that it means `new`."""
    spelled = {word(key): key for key in node}
    if "obstacle" in spelled:
        spelled["other"] = spelled["obstacle"]
    for name in old.keys() - new.keys():
        node.pop(spelled.get(name), None)
    for name, value in new.items():
        key = spelled.get(name, name)
        if value == old.get(name):
            continue
        if isinstance(value, dict) and isinstance(node.get(key), CommentedMap) and isinstance(old.get(name), dict):
            _patch(node[key], old[name], value)
        elif name in ("regions", "agents") and name in old:
            _patch_members(node[key], old[name], value)
        else:
            node[key] = _styled(value, name)


def _patch_members(node: CommentedSeq, old: list[Tree], new: list[Tree]) -> None:
    """Entries are matched by name, or by place when one has been renamed."""
    for place in reversed([place for place, item in enumerate(node) if item is None]):
        del node[place]
    if len(old) != len(new):
        names = {entry["name"] for entry in new}
        for place in reversed([place for place, entry in enumerate(old) if entry["name"] not in names]):
            del node[place]
        old = [entry for entry in old if entry["name"] in names]
    for item, before, after in zip(node, old, new, strict=False):
        _patch(item, before, after)
        if not any(word(key) == "name" for key in item):  # its default name depends on its place
            item.insert(0, "name", after["name"])
    node.extend(_styled(entry) for entry in new[len(old) :])


def _dump(document: Any) -> bytes:
    stream = io.BytesIO()
    round_trip().dump(document, stream)
    return b"\n".join(line.rstrip() for line in stream.getvalue().split(b"\n"))


def _comments(content: bytes) -> list[str]:
    """Whatever starts with # in the gaps between tokens."""
    text = _decoded(content)
    found, end = [], 0
    for token in yaml.scan(text, yaml.SafeLoader):
        assert token.start_mark and token.end_mark  # the scanner gives every token both
        found += [
            line[line.index("#") :].rstrip() for line in text[end : token.start_mark.index].splitlines() if "#" in line
        ]
        end = max(end, token.end_mark.index)
    return found


def _decoded(content: bytes) -> str:
    return content.decode(yaml.reader.Reader(content).encoding or "utf-8").lstrip("\ufeff")
