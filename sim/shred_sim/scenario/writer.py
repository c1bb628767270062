"""Writes scenario YAML. Saving over a document changes only what was edited, so comments and layout survive."""

import io
import math
import os
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from shred_sim.errors import InputError
from shred_sim.files import write_whole
from shred_sim.outputs import Inputs
from shred_sim.scenario.document import load, round_trip, word
from shred_sim.scenario.keys import Tree, write_keys
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.reader import VERSION, as_written, parse_scenario
from shred_sim.scene.formats import files_of

_ONE_LINE = ("goal", "traffic", "parameters", "actions", "map_edits", "signals", "checks")  # of a list: each entry
_MOST_ON_A_LINE = 16  # numbers


def save_scenario(scenario: Scenario, path: Path, original: bytes | None = None) -> bytes:
    """`original` is the document that the scenario was read from; by default, whatever scenario is at `path`."""
    Inputs(files_of(scenario.map)).check_output(path)
    if original is None and path.is_file():
        original = path.read_bytes()
    content = dump_scenario(scenario, path.absolute().parent, original)
    write_whole(path, content)
    return content


def dump_scenario(scenario: Scenario, folder: Path, original: bytes | None = None) -> bytes:
    wanted, comments = to_tree(scenario, folder), []
    document = _styled(wanted)
    # What is not a scenario has no layout to keep, and ruamel cannot delete a key that a `<<` merges in elsewhere.
    with suppress(InputError, KeyError):
        if original:
            kept = load(original)
            before, version = as_written(kept, folder)
            comments = _comments(original)
            _patch(kept, to_tree(before, folder) | {"version": version}, wanted)
            if not any(word(key) == "version" for key in kept):
                kept.insert(0, "version", VERSION)
            # An edit to a value that has aliases changes them all, and then the layout has to go.
            if to_tree(parse_scenario(_dump(kept), folder), folder) == wanted:
                document = kept
    content = _dump(document)
    written = _comments(content)
    # A comment belongs to the entry before it, and would go when that does.
    return content + "".join(f"{comment}\n" for comment in comments if comment not in written).encode()


def to_tree(scenario: Scenario, folder: Path) -> Tree:
    """The scenario as plain values, leaving out defaults."""
    return {"version": VERSION} | {name: _relative(value, folder) for name, value in write_keys(scenario).items()}


def _relative(value: Any, folder: Path) -> Any:
    if isinstance(value, list):
        return [_relative(item, folder) for item in value]
    if not isinstance(value, Path):
        return value
    try:
        return Path(os.path.relpath(value, folder.resolve())).as_posix()
    except ValueError:  # no relative path leads to another drive
        return str(value)


def _styled(value: Any, key: str = "") -> Any:
    node: CommentedMap | CommentedSeq
    if isinstance(value, dict):
        node, flow = CommentedMap({name: _styled(item, name) for name, item in value.items()}), key in _ONE_LINE
    elif isinstance(value, list):
        node, flow = CommentedSeq([_styled(item, key) for item in value]), _size(value) <= _MOST_ON_A_LINE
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
        node.pop(name if name in node else spelled.get(name), None)
    for name, value in new.items():
        key = name if name in node else spelled.get(name, name)
        if value == old.get(name):
            continue
        if isinstance(value, dict) and isinstance(node.get(key), CommentedMap) and isinstance(old.get(name), dict):
            _patch(node[key], old[name], value)
        elif name in ("regions", "agents", "flows") and name in old:
            _patch_members(node[key], old[name], value)
        elif name in ("actions", "map_edits", "signals") and len(node.get(key) or ()) == len(old.get(name, ())) > 0:
            _patch_entries(node[key], old[name], value, name)
        else:
            node[key] = _styled(value, name)


def _patch_entries(node: CommentedSeq, old: list[Tree], new: list[Tree], key: str) -> None:
    """Those that are as they were keep their lines."""
    for change, first, end, new_first, new_end in reversed(
        SequenceMatcher(None, list(map(repr, old)), list(map(repr, new))).get_opcodes()
    ):
        if change != "equal":
            for place in reversed(range(first, end)):
                del node[place]
            for place, entry in enumerate(new[new_first:new_end], first):
                node.insert(place, _styled(entry, key))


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
