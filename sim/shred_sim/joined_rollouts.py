"""Joins rollouts that were played with different values of a scenario's parameters."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from shred_sim.action_reports import ActionReport
from shred_sim.rollouts import FlowReport, Remark, Rollouts

_OF_AGENTS = ("source_id", "group", "controller", "type", "obstacle", "ego", "track")
_OF_ROLLOUTS = ("requested", "signal_clock")
_OF_BOTH = (
    "length", "width", "position", "heading", "speed", "valid", "events", "light", "edge_distance", "has_goal",
    "bad_start", "scripted",
)  # fmt: skip
_OF_FLOWS = ("arrived", "entered", "longest_backlog", "waited_s")
_OF_ACTIONS = ("fired_s", "failed", "present")
_FIGURE = re.compile(r"(?<!action )(?<!\d)-?\d[\d.,]*")  # but not the number of an action


def joined(parts: Sequence[Rollouts]) -> Rollouts:
    """In their order. An agent has one row, which is invalid in the rollouts whose values leave it out."""
    if len(parts) == 1:
        return parts[0]
    first_seen = _first_seen(parts)
    row_of = {name: row for row, name in enumerate(first_seen)}
    rows = [[row_of[name] for name in part.source_id] for part in parts]
    changes: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _OF_ROLLOUTS}
    changes |= {name: _by_rollout([getattr(part, name) for part in parts], rows, len(row_of)) for name in _OF_BOTH}
    for name in _OF_AGENTS:
        values, like = [getattr(part, name)[row] for part, row in first_seen.values()], getattr(parts[0], name)
        changes[name] = tuple(values) if isinstance(like, tuple) else np.array(values, like.dtype)
    return replace(
        parts[0],
        **changes,
        object_id=_object_ids(list(first_seen.values())),
        parameters={name: np.concatenate([part.parameters[name] for part in parts]) for name in parts[0].parameters},
        lights_guessed=any(part.lights_guessed for part in parts),
        flows=_flows(parts),
        actions=_actions(parts, rows),
        remarks=_remarks(parts),
        routes={rows[0][agent]: route for agent, route in parts[0].routes.items()},
    )


def _first_seen(parts: Sequence[Rollouts]) -> dict[str, tuple[Rollouts, int]]:
    """Each agent's part and row there. Those of one group stay together, and flows come last."""
    found: dict[str, tuple[Rollouts, int]] = {}
    for part in parts:
        found |= {name: (part, row) for row, name in enumerate(part.source_id) if name not in found}
    groups = dict.fromkeys(part.group[row] for part, row in found.values())
    flows = dict.fromkeys(flow.name for part in parts for flow in part.flows)
    place = {name: k for k, name in enumerate([*(name for name in groups if name not in flows), *flows])}
    return dict(sorted(found.items(), key=lambda entry: place[entry[1][0].group[entry[1][1]]]))


def _by_rollout(arrays: list[np.ndarray], rows: list[list[int]], agents: int) -> np.ndarray:
    whole, first = np.zeros((sum(map(len, arrays)), agents, *arrays[0].shape[2:]), arrays[0].dtype), 0
    for array, own in zip(arrays, rows, strict=True):
        whole[first : first + len(array), own] = array
        first += len(array)
    return whole


def _object_ids(first_seen: list[tuple[Rollouts, int]]) -> np.ndarray:
    """Tracks keep their numbers, and the others count on from the highest."""
    ids = np.array([part.object_id[row] for part, row in first_seen], np.int64)
    logged = np.array(
        [part.track[row] >= 0 and part.source_id[row] == str(part.object_id[row]) for part, row in first_seen], bool
    )
    ids[~logged] = 1 + ids[logged].max(initial=-1) + np.arange((~logged).sum())
    return ids


def _flows(parts: Sequence[Rollouts]) -> tuple[FlowReport, ...]:
    """The rate is the mean one."""
    by_name, reports = [{flow.name: flow for flow in part.flows} for part in parts], []
    for name in dict.fromkeys(name for flows in by_name for name in flows):
        own = [flows.get(name) or _no_flow(name, len(part.valid)) for part, flows in zip(parts, by_name, strict=True)]
        counts: dict[str, Any] = {key: np.concatenate([getattr(flow, key) for flow in own]) for key in _OF_FLOWS}
        per_hour = float(np.average([flow.per_hour for flow in own], weights=[len(flow.arrived) for flow in own]))
        first, out_of_slots = next(flows[name] for flows in by_name if name in flows), any(f.out_of_slots for f in own)
        reports.append(replace(first, per_hour=per_hour, out_of_slots=out_of_slots, **counts))
    return tuple(reports)


def _no_flow(name: str, rollouts: int) -> FlowReport:
    counts: dict[str, Any] = {key: np.zeros(rollouts, np.int32) for key in _OF_FLOWS}
    return FlowReport(name, 0.0, out_of_slots=False, **counts)


def _actions(parts: Sequence[Rollouts], rows: list[list[int]]) -> tuple[ActionReport, ...]:
    found = [{(own[a.agent], a.number): a for a in part.actions} for part, own in zip(parts, rows, strict=True)]
    reports = []
    for key, first in sorted({key: a for of_part in reversed(found) for key, a in of_part.items()}.items()):
        own = [of_part.get(key) or _absent(first, len(part.valid)) for part, of_part in zip(parts, found, strict=True)]
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(report, name) for report in own]) for name in _OF_ACTIONS
        }
        reports.append(replace(first, agent=key[0], **arrays))
    return tuple(reports)


def _absent(like: ActionReport, rollouts: int) -> ActionReport:
    never = np.zeros(rollouts, bool)
    return replace(like, fired_s=np.full(rollouts, np.nan, like.fired_s.dtype), failed=never, present=never)


def _remarks(parts: Sequence[Rollouts]) -> tuple[Remark, ...]:
    """Of those that differ in their figures alone, the first. It says so if it does not hold for all rollouts."""
    first: dict[object, Remark] = {}
    counts, total = Counter[object](), sum(len(part.valid) for part in parts)
    for part in parts:
        own = {(remark.owner, remark.key, _FIGURE.sub("", remark.text)): remark for remark in part.remarks}
        first |= {gist: remark for gist, remark in own.items() if gist not in first}
        counts.update(dict.fromkeys(own, len(part.valid)))
    shares = {gist: f" (in {count} of {total} rollouts)" * (count < total) for gist, count in counts.items()}
    return tuple(replace(remark, text=remark.text + shares[gist]) for gist, remark in first.items())
