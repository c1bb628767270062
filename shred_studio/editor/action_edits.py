"""Edits of an agent's or region's actions, and what a new action or trigger starts as."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shred_sim.errors import InputError
from shred_sim.scenario.actions.model import Action
from shred_sim.scenario.actions.motions import LaneChange, Meeting, Side, SpeedChange
from shred_sim.scenario.actions.triggers import NEARNESS, Shows, Trigger
from shred_sim.scenario.model import Agent, Controller, Goal, Point, Region, Scenario
from shred_sim.scenario.ranges import Range
from shred_sim.scene.geometry import cross, direction
from shred_sim.scene.model import AgentType
from shred_studio.editor import edits
from shred_studio.editor.session import Session

Actor = Agent | Region

_FIRST_THRESHOLD = {"time_s": 2.0, "after_s": 1.0, "distance_m": 20.0, "gap_m": 20.0, "ttc_s": 3.0}
_AHEAD_M = {AgentType.VEHICLE: 25.0, AgentType.CYCLIST: 15.0}  # where a new point is put
_OTHERS_AHEAD_M, _FURTHEST_MEETING_M, _MOST_STEADY_M = 6.0, 200.0, 20.0


def with_action(actor: Actor, index: int, action: Action | None) -> Actor:
    """Replace the action at an index, which may be one past the end. None deletes it."""
    return replace(actor, actions=(*actor.actions[:index], *filter(None, [action]), *actor.actions[index + 1 :]))


def swapped(actor: Actor, first: int, second: int) -> Actor:
    actions = list(actor.actions)
    actions[first], actions[second] = actions[second], actions[first]
    return replace(actor, actions=tuple(actions))


def is_zone(region: Region) -> bool:
    """It spawns nobody, and serves as a trigger or a goal."""
    return region.count[1] == 0


@dataclass(frozen=True)
class Suggestions:
    """Starting values that suit the selected actor where it stands."""

    session: Session
    actor: Actor

    @property
    def scenario(self) -> Scenario:
        return self.session.editing.document.scenario

    def others(self, groups: bool = True) -> list[str]:
        """Whom it can name, the likeliest first: the ego, then those who move. Logged agents go by their tracks."""
        members = [m for m in self.scenario.members if m.name != self.actor.name and (groups or isinstance(m, Agent))]
        members = [
            m for m in members if not (m.removed if isinstance(m, Agent) else isinstance(m, Region) and is_zone(m))
        ]
        members.sort(
            key=lambda m: (m.name != self.scenario.ego, m.controller == Controller.STILL, not isinstance(m, Agent))
        )
        r, named = self.session.results.rollouts, {self.actor.name, *(m.name for m in self.scenario.members)}
        rows = zip(r.source_id, r.group, r.track, strict=True) if r else ()
        return [m.name for m in members] + [name for name, group, track in rows if track >= 0 and group not in named]

    def trigger(self, kind: str | None, old: Trigger | None) -> Trigger | None:
        """It goes on watching whom the old one did."""
        if kind is None:
            return None
        if kind == "light":
            return Trigger(light=Shows.GREEN)
        keys: dict[str, Any] = {kind: self._zone() if kind == "enters" else _FIRST_THRESHOLD[kind]}
        if kind in NEARNESS:
            keys["to"] = (old and old.other) or self._likeliest(groups=True)
        return Trigger(**keys)

    def action(self, kind: str, when: Trigger | None) -> Action:
        deeds: dict[str, Any] = {
            "speed": lambda: SpeedChange(to_mps=0),
            "lane_change": lambda: LaneChange(side=Side.LEFT),
            "path": lambda: (self.ahead(),),
            "meet": self._meeting,
            "goal": lambda: Goal.at(*self.ahead()),
            "controller": lambda: Controller.POLICY,
            "ranges": lambda: {"speed_limit_mps": Range(*[5.0 if self.actor.type in _AHEAD_M else 2.5] * 2)},
        }
        return Action(when=when, **{kind: deeds[kind]()})

    def ahead(self) -> Point:
        position, forward = self._pose(self.actor)
        return edits.rounded(position + _AHEAD_M.get(self.actor.type, _OTHERS_AHEAD_M) * forward)

    def _pose(self, actor: Actor) -> tuple[np.ndarray, np.ndarray]:
        if isinstance(actor, Region):
            return np.array(actor.area.representative_point().coords[0]), direction(0.0)
        position, heading_deg = self.session.selection.pose(actor)
        return position, direction(np.radians(heading_deg))

    def _likeliest(self, groups: bool) -> str:
        for name in self.others(groups):
            return name
        raise InputError("That needs another agent. Place one first.")

    def _zone(self) -> str:
        """The newest. The scenario must have a region."""
        return sorted(self.scenario.regions, key=is_zone)[-1].name

    def _meeting(self) -> Meeting:
        """Where the two would cross if they went straight on, or else ahead.

        It does not adapt for the last half of its way, or it would wait for one who gives way to it.
        """
        name, point = self._likeliest(groups=False), self.ahead()
        if isinstance(other := edits.find(self.scenario, name), Agent):
            (own, forward), (theirs, their_forward) = self._pose(self.actor), self._pose(other)
            along_m = cross(theirs - own, their_forward) / (cross(forward, their_forward) or np.inf)
            point = edits.rounded(own + along_m * forward) if 0 < along_m < _FURTHEST_MEETING_M else point
        steady_m = min(math.dist(point, self._pose(self.actor)[0]) / 2, _MOST_STEADY_M)
        return Meeting(point=point, other=name, steady_m=round(steady_m, 1))
