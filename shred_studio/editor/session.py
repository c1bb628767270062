"""Everything that the window shows and does, apart from its widgets."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from shred_learn.baselines import BASELINES, names_planner, policy_files
from shred_learn.evaluation.incidents import Incident
from shred_learn.policy.card import policy_path, read_card
from shred_sim.engine.settings import SimSettings
from shred_sim.outputs import Inputs
from shred_sim.rollouts import Placement, Remark, Rollouts
from shred_sim.scenario.model import Agent, Controller, Region, Scenario
from shred_sim.scenario.parameters import Range
from shred_sim.scene.geometry import direction, leftward
from shred_sim.scene.model import DT_S, AgentType
from shred_studio.editor import edits
from shred_studio.editor.document import Document, Recovery
from shred_studio.editor.exporting import Export
from shred_studio.editor.messages import Done, Failed, Hit, Job, Judged, Played, Ready, Reply, Sight, Status
from shred_studio.editor.preferences import Preferences
from shred_studio.editor.worker import Worker
from shred_studio.render.picture import Painter, Picture, action_view
from shred_studio.render.view import View

_RECOVERY_EVERY_S = 1.0


class Session:
    def __init__(self, document: Document, policy: str | None = None) -> None:
        self.preferences, self.recovery = Preferences.load(), Recovery()
        self.use_policy(policy)
        self.worker = Worker()
        self.count, self.seconds, self.vary_start, self.automatic = 32, 8.0, False, True
        self.hidden = frozenset({"lane centres"})
        self.playback_rate, self.backend = 1.0, ""
        self.status = Status(
            "Starting the simulator. The very first start compiles it, which takes about half a minute…"
        )
        self.error = ""
        self.export: Export | None = None
        self.view = View(0, 0, 1, 800, 600)
        self._kept_at = 0.0
        self.show(document)

    def show(self, document: Document) -> None:
        self.painter, self.document = Painter(document.scene), document
        self.draft: Scenario | None = None  # what a gesture would commit if it ended now
        self.rollouts: Rollouts | None = None
        self.pinned: Rollouts | None = None
        self.pinned_figures: dict[str, str] = {}
        self.judged: Judged | None = None
        self.sight: Sight | None = None
        self.hits: list[Hit] = []
        self.searched = 0
        self.selected: str | None = None
        self.isolated: str | None = None  # the source id of the agent whose futures are shown alone
        self.rollout: int | None = None
        self.time_s, self.playing, self.error = 0.0, False, ""
        self._asked: Job | None = None
        self._shown: Job | None = None
        self._inspected: Job | None = None
        self._pending_jump: Incident | None = None
        self.fit()
        self.framed = False  # until the first result, or the user, has set the view

    @property
    def scenario(self) -> Scenario:
        return self.draft or self.document.scenario

    @property
    def step(self) -> int:
        return min(int(self.time_s / DT_S + 1e-6), self.rollouts.steps if self.rollouts else 0)

    @property
    def agent(self) -> int | None:
        ids = self.rollouts.source_id if self.rollouts else ()
        return ids.index(self.isolated) if self.isolated in ids else None

    @property
    def current(self) -> bool:
        """Whether the rollouts on screen are a whole fan-out of the scenario as it now is."""
        return self._shown == self._job("fan") and self.rollouts is not None and self.rollouts.steps > 0

    def picture(self) -> Picture:
        hidden = self.hidden if self.draft is None else self.hidden | {"rollouts"}
        rollout = self.rollout if self.rollouts and (self.rollout or 0) < len(self.rollouts.valid) else None
        preferences = self.preferences
        return Picture(
            self.view,
            self.scenario,
            self.rollouts,
            self.pinned,
            preferences.theme,
            hidden,
            self.agent,
            rollout,
            None,
            preferences.scale,
        )

    def fit(self, whole_map: bool = False) -> None:
        self.view = action_view(
            self.document.scene, None if whole_map else self.rollouts, self.view.width, self.view.height
        )

    def use_policy(self, name: str | None, stamp: int = 0) -> None:
        """`stamp` tells one checkpoint of a file from the next."""
        self.settings = SimSettings() if name in BASELINES or names_planner(name) else read_card(policy_path(name)).sim
        self.policy, self._policy_stamp = name, stamp

    def member(self, name: str | None = None) -> Region | Agent | None:
        """The named or selected member. A logged agent is one before it has been changed, too."""
        name, r = name or self.selected, self.rollouts
        if (found := edits.find(self.scenario, name)) or r is None or name not in r.group:
            return found
        k = r.group.index(name)
        return Agent(name=name, type=AgentType(r.type[k]), track=r.source_id[k]) if r.track[k] >= 0 else None

    def pose(self, agent: Agent) -> tuple[np.ndarray, float]:
        """Where an agent starts and its heading in degrees, with what it leaves open taken from the log or preview."""
        r, log, position, heading = self.rollouts, self.document.scene.log, np.zeros(2), 0.0
        if log and agent.track in log.source_id:
            k = log.source_id.index(agent.track)
            position, heading = log.position[k, log.current_step, :2], log.heading[k, log.current_step]
        elif r and agent.name in r.group:
            heading = r.heading[0, r.group.index(agent.name), 0]
        heading_deg = round(float(np.degrees(heading)), 1) if agent.heading_deg is None else agent.heading_deg
        return np.array(agent.position or position), heading_deg

    def placement(self, name: str) -> Placement | None:
        return next((p for p in (self.rollouts.placements if self.rollouts else ()) if p.name == name), None)

    def remarks(self, owner: str | AgentType | None) -> list[Remark]:
        return [remark for remark in (self.rollouts.remarks if self.rollouts else ()) if remark.owner == owner]

    def inputs(self) -> Inputs:
        """What no export may replace."""
        own = [self.document.path] if self.document.path else []
        return Inputs([*own, *self.scenario.input_files(), *policy_files(self.policy)])

    def commit(self, label: str, scenario: Scenario, gesture: object = None) -> None:
        self.document.history.commit(label, scenario, gesture)

    def change(self, label: str, gesture: object = None, **fields: Any) -> None:
        """Change the selected member."""
        if member := self.member():
            self.commit(label, edits.put(self.document.scenario, replace(member, **fields)), gesture)

    def delete_selected(self) -> None:
        member = self.member()
        if isinstance(member, Agent) and member.track is not None and not member.removed:
            self.change("Remove logged agent", removed=True)
        elif member:
            self.commit(f"Delete {member.name}", edits.delete(self.document.scenario, member.name))
        self.selected = self.isolated = None

    def duplicate_selected(self) -> None:
        member, offset = self.member(), (3.0, 3.0)
        if isinstance(member, Agent):
            position, heading_deg = self.pose(member)
            forward = direction(np.radians(heading_deg))
            offset = edits.rounded(-7.0 * forward if member.type == AgentType.VEHICLE else 1.5 * leftward(forward))
            if member.track is not None and self.rollouts and member.name in self.rollouts.group:
                r, k = self.rollouts, self.rollouts.group.index(member.name)
                sizes = {
                    name: Range(*[round(float(v[0, k]), 2)] * 2)
                    for name, v in (("length_m", r.length), ("width_m", r.width))
                }
                controller = Controller.POLICY if member.controller == Controller.LOG else member.controller
                speed = round(abs(float(r.speed[0, k, 0])), 1)
                member = replace(
                    member,
                    track=None,
                    position=edits.rounded(position),
                    controller=controller,
                    speed_mps=speed,
                    ranges=sizes | dict(member.ranges),
                )
            member = replace(member, heading_deg=heading_deg) if member.track is None else None
        if member:
            scenario, self.selected = edits.duplicate(self.document.scenario, member, offset)
            self.commit("Duplicate", scenario)

    def set_shown(self, layer: str, shown: bool) -> None:
        self.hidden = self.hidden - {layer} if shown else self.hidden | {layer}

    def toggle_playing(self) -> None:
        self.playing = not self.playing

    def scrub(self, time_s: float) -> None:
        self.time_s, self.playing = max(round(time_s, 1), 0.0), False

    def toggle_pin(self) -> None:
        self.pinned = self.rollouts if self.pinned is None and self.current else None
        self.pinned_figures = self.judged.figures if self.judged else {}

    def fan_out(self) -> None:
        self._submit(self._job("fan"))

    def search(self, seeds: int) -> None:
        self.hits, self.searched, self.error = [], seeds, ""
        self.worker.submit(replace(self._job("search"), rollouts=seeds))

    def jump_to(self, incident: Incident) -> None:
        r = self.rollouts
        assert r is not None
        self.rollout, self.isolated, self.playing = incident.rollout, r.source_id[incident.agents[0]], False
        self.time_s = incident.step * DT_S
        x, y = r.position[incident.rollout, incident.agents[0], incident.step, :2].tolist()
        self.view = replace(self.view, x=x, y=y, scale=max(self.view.scale, 12.0))

    def replay(self, hit: Hit) -> None:
        self.use_policy(hit.policy, self._policy_stamp)
        self.seconds = max(self.seconds, hit.seconds)
        self.commit(f"Use seed {hit.seed}", replace(self.document.scenario, seed=hit.seed))
        self.fan_out()
        self._pending_jump = hit.incident

    def start_export(self, path: Path, width: int, height: int, follow: bool) -> None:
        shown = self.picture()
        view = shown.view.resized(width, height)
        picture = replace(
            shown,
            view=view,
            follow=shown.agent if follow else None,
            text_scale=shown.text_scale * view.scale / shown.view.scale,
        )
        self.export = Export(self.document.scene, picture, path, self.step)

    def tick(self, elapsed_s: float) -> None:
        """Call once a frame."""
        for reply in self.worker.replies():
            self._receive(reply)
        self._keep_up()
        if self.playing and self.rollouts and self.rollouts.steps:
            self.time_s += elapsed_s * self.playback_rate
            self.time_s *= self.time_s <= self.rollouts.steps * DT_S + 0.5  # rest on the last frame, then loop
        if self.export and self.export.result.done():
            export, self.export = self.export, None
            export.result.result()
            self.status = Status(f"Wrote {export.path}")
        if time.monotonic() - self._kept_at > _RECOVERY_EVERY_S and self.draft is None:
            self._kept_at = time.monotonic()
            self.recovery.keep(self.document)

    def close(self) -> None:
        self.recovery.close()
        self.worker.close()

    def _job(self, kind: Any) -> Job:
        return Job(
            kind,
            replace(self.scenario, name=""),
            self.policy,
            self.count,
            self.seconds,
            self.vary_start,
            stamp=self._policy_stamp,
        )

    def _submit(self, job: Job) -> None:
        if job.kind != "inspect":
            if self._asked and replace(self._asked.scenario, seed=0) != replace(job.scenario, seed=0):
                self.hits, self.searched = [], 0
            self._asked, self.error, self._pending_jump = job, "", None
        self.worker.submit(replace(job, scenario=self.scenario))

    def _keep_up(self) -> None:
        wanted, busy = self._job("fan" if self.automatic and self.draft is None else "preview"), self.worker.job
        if self._asked is None or (wanted != self._asked and replace(wanted, kind="fan") != self._asked):
            if not (busy and busy.kind == wanted.kind == "preview"):  # let a preview finish, or a drag would show none
                self._submit(wanted)
        elif self.current and self.agent is not None and busy is None:
            inspect = replace(self._job("inspect"), focus=(self.picture().rollout or 0, self.agent))
            if inspect != self._inspected:
                self._inspected, self.sight = inspect, None
                self._submit(inspect)

    def _receive(self, reply: Reply) -> None:
        match reply:
            case Ready(backend):
                self.backend = backend
            case Status():
                self.status = reply
            case Played(rollouts):
                self._adopt(rollouts)
            case Judged():
                self.judged = reply
            case Hit():
                self.hits = [*self.hits, reply]
            case Sight():
                self.sight = reply
            case Failed(cause):
                self.error, self.status = cause, Status("")
            case Done():
                self.status = (
                    Status("") if self.status.text.endswith("…") or self.status.progress is not None else self.status
                )

    def _adopt(self, rollouts: Rollouts) -> None:
        self.rollouts, self._shown, self.judged, self.sight, self._inspected = rollouts, self._asked, None, None, None
        if not self.framed:
            self.fit()
            self.framed = rollouts.steps > 0
        if self._pending_jump and rollouts.steps:
            self.jump_to(self._pending_jump)
            self._pending_jump = None
