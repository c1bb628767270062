"""The selected region, agent or flow, and what can be done to it."""

from dataclasses import replace
from typing import Any

import numpy as np

from shred_sim.scenario.model import Agent, Controller
from shred_sim.scenario.parameters import Range
from shred_sim.scene.geometry import direction, leftward
from shred_sim.scene.model import AgentType
from shred_studio.editor import edits
from shred_studio.editor.editing import Editing
from shred_studio.editor.edits import AnyMember
from shred_studio.editor.results import Results

# Where a duplicate is put: a vehicle behind its original, another agent beside it, and a region or flow askew.
_BEHIND_M, _BESIDE_M, _ASKEW_M = 7.0, 1.5, (3.0, 3.0)


class Selection:
    def __init__(self, editing: Editing, results: Results) -> None:
        self._editing, self._results = editing, results
        self.name: str | None = None  # of a member, or of a group of the rollouts that is none
        self.isolated: str | None = None  # the source id of the agent whose futures are shown alone

    def select(self, name: str | None, isolated: str | None = None) -> None:
        self.name, self.isolated = name, isolated

    @property
    def row(self) -> int | None:
        """Of the isolated agent in the rollouts. With flows it differs from one fan-out to the next."""
        rollouts = self._results.rollouts
        if rollouts is None or self.isolated not in rollouts.source_id:
            return None
        return rollouts.source_id.index(self.isolated)

    def member(self, name: str | None = None) -> AnyMember | None:
        """The named or selected member. A logged agent is one before it has been changed, too."""
        name, r = name or self.name, self._results.rollouts
        if found := edits.find(self._editing.scenario, name):
            return found
        if r is None or name not in r.group:
            return None
        row = r.group.index(name)
        return Agent(name=name, type=AgentType(r.type[row]), track=r.source_id[row]) if r.track[row] >= 0 else None

    def pose(self, agent: Agent) -> tuple[np.ndarray, float]:
        """Where an agent starts and its heading in degrees, with what it leaves open taken from the log or preview."""
        r, log = self._results.rollouts, self._editing.document.scene.log
        position, heading = np.zeros(2), 0.0
        if log and agent.track in log.source_id:
            track = log.source_id.index(agent.track)
            position, heading = log.position[track, log.current_step, :2], log.heading[track, log.current_step]
        elif r and agent.name in r.group:
            heading = r.heading[0, r.group.index(agent.name), 0]
        heading_deg = round(float(np.degrees(heading)), 1) if agent.heading_deg is None else agent.heading_deg
        return np.array(agent.position or position), heading_deg

    def change(self, label: str, gesture: object = None, **fields: Any) -> None:
        if member := self.member():
            changed = edits.put(self._editing.document.scenario, replace(member, **fields))
            self._editing.commit(label, changed, gesture)

    def delete(self) -> None:
        member = self.member()
        if isinstance(member, Agent) and member.track is not None and not member.removed:
            self.change("Remove logged agent", removed=True)
        elif member:
            self._editing.commit(f"Delete {member.name}", edits.delete(self._editing.document.scenario, member.name))
        self.select(None)

    def duplicate(self) -> None:
        member, offset = self.member(), _ASKEW_M
        if isinstance(member, Agent):
            forward = direction(np.radians(self.pose(member)[1]))
            drives = member.type == AgentType.VEHICLE
            offset = edits.rounded(-_BEHIND_M * forward if drives else _BESIDE_M * leftward(forward))
            member = self._spelled_out(member)
        if member:
            scenario, self.name = edits.duplicate(self._editing.document.scenario, member, offset)
            self._editing.commit("Duplicate", scenario)

    def _spelled_out(self, agent: Agent) -> Agent | None:
        """The agent with nothing left to its lane or the log. None for a logged one that is not on the map."""
        r = self._results.rollouts
        position, heading_deg = self.pose(agent)
        if agent.track is None:
            return replace(agent, heading_deg=heading_deg)
        if r is None or agent.name not in r.group:
            return None
        row = r.group.index(agent.name)
        length_m, width_m = round(float(r.length[0, row]), 2), round(float(r.width[0, row]), 2)
        return replace(
            agent,
            track=None,
            position=edits.rounded(position),
            heading_deg=heading_deg,
            controller=Controller.POLICY if agent.controller == Controller.LOG else agent.controller,
            speed_mps=round(abs(float(r.speed[0, row, 0])), 1),
            ranges={"length_m": Range(length_m, length_m), "width_m": Range(width_m, width_m), **agent.ranges},
        )
