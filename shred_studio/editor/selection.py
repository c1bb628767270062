"""The selected region, agent, flow, map edit or light, and what can be done to it."""

from dataclasses import replace
from typing import Any

import numpy as np

from shred_sim.scenario.actions.model import Action
from shred_sim.scenario.actions.references import actions_of
from shred_sim.scenario.model import Agent, Controller, Region
from shred_sim.scenario.overlay import before_signals
from shred_sim.scenario.parameters import Range
from shred_sim.scene.geometry import direction, leftward
from shred_sim.scene.model import AgentType
from shred_studio.editor import edits, map_edits
from shred_studio.editor.editing import Editing
from shred_studio.editor.edits import AnyMember
from shred_studio.editor.map_edits import LightPlace, ShownJunction, shown_junction
from shred_studio.editor.notices import Notices
from shred_studio.editor.results import Results

# Where a duplicate is put: a vehicle behind its original, another agent beside it, and a region or flow askew.
_BEHIND_M, _BESIDE_M, _ASKEW_M = 7.0, 1.5, (3.0, 3.0)


class Selection:
    def __init__(self, editing: Editing, results: Results, notices: Notices) -> None:
        self._editing, self._results, self._notices = editing, results, notices
        self.name: str | None = None  # of a member, or of a group of the rollouts that is none
        self.isolated: str | None = None  # the source id of the agent whose futures are shown alone
        self.action: int | None = None  # the index of the member's action that is open
        self.light: LightPlace | None = None
        self.by_turn = False  # whether that light's junction is shown with each turn apart
        self._map_edit: int | None = None
        self._manoeuvres: dict[str | None, str] = {}  # at most one, by its agent's source id

    def select(self, name: str | None, isolated: str | None = None) -> None:
        self.action = self.action if name == self.name else None
        self._manoeuvres = self._manoeuvres if isolated == self.isolated else {}
        self.name, self.isolated, self.light, self._map_edit = name, isolated, None, None

    @property
    def manoeuvre(self) -> str | None:
        """The isolated agent's that is brought out."""
        return self._manoeuvres.get(self.isolated)

    def toggle_manoeuvre(self, source_id: str, name: str) -> None:
        """Isolates the agent, too."""
        self._manoeuvres = {} if (self.isolated, self.manoeuvre) == (source_id, name) else {source_id: name}
        self.isolated = source_id

    def select_map_edit(self, index: int) -> None:
        self.select(None)
        self._map_edit = index

    def select_light(self, place: LightPlace) -> None:
        self.select(None)
        self.light = place

    @property
    def map_edit(self) -> int | None:
        """Its index, while the scenario has one there."""
        index = self._map_edit
        return index if index is not None and index < len(self._editing.scenario.map_edits) else None

    def junction(self) -> ShownJunction | None:
        """Of the selected light."""
        scene, scenario = self._editing.document.scene, self._editing.document.scenario
        if self.light is None:
            return None
        return shown_junction(before_signals(scene, scenario), scenario.signals, self.light, self.by_turn)

    @property
    def row(self) -> int | None:
        """Of the isolated agent in the rollouts. With flows it differs from one fan-out to the next."""
        rollouts = self._results.rollouts
        if rollouts is None or self.isolated not in rollouts.source_id:
            return None
        return rollouts.source_id.index(self.isolated)

    @property
    def viewer(self) -> int | None:
        """The row of the agent whose line of sight is shown: the isolated one, or the selected single one."""
        r = self._results.rollouts
        return r.group.index(self.name) if self.row is None and r and r.group.count(self.name) == 1 else self.row

    def actor(self, name: str | None = None) -> Agent | Region | None:
        """The member, if it can have actions."""
        member = self.member(name)
        return member if isinstance(member, Agent | Region) else None

    def open_action(self) -> Action | None:
        actor = self.actor()
        return (
            actor.actions[self.action]
            if actor and self.action is not None and self.action < len(actor.actions)
            else None
        )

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

    def set_ego(self, is_ego: bool) -> None:
        if member := self.member():
            scenario = edits.put(self._editing.document.scenario, member)
            self._editing.commit("Change ego", replace(scenario, ego=member.name if is_ego else None))

    def delete(self) -> None:
        member, before = self.member(), self._editing.document.scenario
        if shown := self.junction():
            return self._editing.commit("Reset lights", map_edits.with_junction(before, shown.timing, ()))
        if (index := self.map_edit) is not None:
            self._editing.commit(f"Delete {before.map_edits[index].kind}", map_edits.put(before, index))
        elif isinstance(member, Agent) and member.track is not None and not member.removed:
            self._editing.commit("Remove logged agent", edits.remove_from_log(before, member))
        elif member:
            self._editing.commit(f"Delete {member.name}", edits.delete(before, member.name))
        counts = [
            sum(o.owner.name != self.name for o in actions_of(s)) for s in (before, self._editing.document.scenario)
        ]
        if gone := counts[0] - counts[1]:
            self._notices.note(f"Also deleted {gone} of the others' actions, for naming {self.name}. Ctrl+Z undoes it.")
        self.select(None)

    def duplicate(self) -> None:
        member, offset = self.member(), _ASKEW_M
        if (index := self.map_edit) is not None:
            scenario, self._map_edit = self._editing.scenario, len(self._editing.scenario.map_edits)
            self._editing.commit(
                "Duplicate", map_edits.added(scenario, map_edits.shifted(scenario.map_edits[index], offset))
            )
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
