"""What the timeline shows. It is worked out on another thread, and the last of it stays until that is done."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from shred_learn.evaluation.incidents import Incident
from shred_learn.evaluation.manoeuvres import Manoeuvres, manoeuvres
from shred_sim.action_reports import ActionReport, by_action, summary
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.overlay import played_scene
from shred_sim.scene.model import DT_S, Scene
from shred_studio.editor.editing import Editing
from shred_studio.editor.map_edits import LightPlace
from shred_studio.editor.phases import PhaseRow, phase_rows
from shred_studio.editor.playback import Playback
from shred_studio.editor.results import Results
from shred_studio.editor.selection import Selection
from shred_studio.editor.traces import Trace, traces_of

_PATIENCE_S = 0.01  # what takes no longer is shown in the same frame


@dataclass(frozen=True)
class Question:
    scene: Scene
    span: tuple[int, int]
    rollouts: Rollouts | None = None
    incidents: tuple[Incident, ...] | None = None  # None until they have been looked for
    compared: Rollouts | None = None
    compared_incidents: tuple[Incident, ...] | None = None
    is_pinned: bool = False  # the compared one
    subject: str | None = None  # a source id
    is_ego: bool = False
    alone: int | None = None  # the rollout that is shown alone
    light: LightPlace | None = None

    @property
    def lead(self) -> int:
        return self.alone or 0

    @property
    def row(self) -> int | None:
        r = self.rollouts
        return r.source_id.index(self.subject) if r and self.subject in r.source_id else None


@dataclass(frozen=True, eq=False)
class Firing:
    """One action, over all the agents that have it."""

    number: int
    text: str
    type: int  # its owner's
    steps: np.ndarray  # every one at which it fired in the rollouts that are shown
    step: int | None  # the first in the rollout that is drawn solid


@dataclass(frozen=True, eq=False)
class Tracks:
    question: Question
    lights: list[PhaseRow] = field(default_factory=list)
    firings: list[Firing] = field(default_factory=list)
    incidents: list[Incident] = field(default_factory=list)  # of the rollouts that are shown, the gravest first
    traces: tuple[Trace, ...] = ()
    compared_traces: tuple[Trace, ...] = ()
    logged_mps: np.ndarray | None = None  # the subject's speed, from the timeline's first step
    manoeuvres: Manoeuvres | None = None  # the subject's
    compared_manoeuvres: Manoeuvres | None = None

    def incidents_near(self, step: float, reach: float) -> list[Incident]:
        """The gravest kind first, and of that the nearest."""
        near = [incident for incident in self.incidents if abs(incident.step - step) <= reach]
        kinds = list(dict.fromkeys(incident.kind for incident in near))
        return sorted(near, key=lambda incident: (kinds.index(incident.kind), abs(incident.step - step)))

    def firings_near(self, step: float, reach: float) -> list[Firing]:
        return [firing for firing in self.firings if (np.abs(firing.steps - step) <= reach).any()]


def tracks_for(q: Question) -> Tracks:
    r, log, row = q.rollouts, q.scene.log, q.row
    if r is None:
        return Tracks(q)
    scene = played_scene(q.scene, r.scenario, r, q.lead) if r.scenario else q.scene
    logged_mps = None
    if log and row is not None and r.track[row] >= 0:
        logged_mps = np.where(log.valid[r.track[row]], np.linalg.norm(log.velocity[r.track[row]], axis=1), np.nan)
    return Tracks(
        q,
        phase_rows(scene, r, q.lead, row, q.light),
        [firing for reports in by_action(r.actions).values() if len((firing := _firing(reports, r, q)).steps)],
        [incident for incident in q.incidents or () if q.alone in (None, incident.rollout)],
        traces_of(r, q.subject),
        traces_of(q.compared, q.subject) if q.compared else (),
        logged_mps,
        _manoeuvres_of(r, q.subject, q.scene),
        _manoeuvres_of(q.compared, q.subject, q.scene),
    )


@lru_cache(maxsize=4)
def _manoeuvres_of(r: Rollouts | None, source_id: str | None, scene: Scene) -> Manoeuvres | None:
    return manoeuvres(r, r.source_id.index(source_id), scene) if r and source_id in r.source_id else None


def _firing(reports: list[ActionReport], r: Rollouts, q: Question) -> Firing:
    first, steps = reports[0], np.round(np.array([report.fired_s for report in reports]) / DT_S)
    own, shown = steps[:, q.lead], steps if q.alone is None else steps[:, q.alone]
    text = f"{first.owner}, {first.text}: {summary(reports)}"
    step = None if np.isnan(own).all() else int(np.nanmin(own))
    return Firing(first.number, text, r.type[first.agent], np.unique(shown[~np.isnan(shown)]).astype(int), step)


class TimelineData:
    def __init__(self, editing: Editing, results: Results, selection: Selection, playback: Playback) -> None:
        self._editing, self._results, self._selection, self._playback = editing, results, selection, playback
        self._pool = ThreadPoolExecutor(1)
        self._pending: Future[Tracks] | None = None
        self._asked = Question(editing.document.scene, playback.span)
        self.tracks = Tracks(self._asked)

    @property
    def busy(self) -> bool:
        return self._pending is not None

    @property
    def subject(self) -> str | None:
        """The source id of the isolated agent, the selected one, the first of the selected group, or else the ego."""
        r, selection = self._results.rollouts if self._results.replay else self._results.whole, self._selection
        if r is None:
            return None
        if selection.isolated in r.source_id:
            return selection.isolated
        return r.source_id[r.group.index(selection.name)] if selection.name in r.group else self._results.ego

    def keep_up(self) -> None:
        """Call once a frame."""
        if self._pending is None and (question := self._question()) != self._asked:
            self._asked, self._pending = question, self._pool.submit(tracks_for, question)
            wait([self._pending], _PATIENCE_S)
        if self._pending and self._pending.done():
            done, self._pending = self._pending, None
            self.tracks = done.result()

    def close(self) -> None:
        self._pool.shutdown(wait=False)

    def _question(self) -> Question:
        results, subject, alone = self._results, self.subject, self._playback.rollout
        r, compared = (results.rollouts, None) if results.replay else (results.whole, results.compared)
        compared = None if compared is r else compared
        return Question(
            self._editing.document.scene,
            self._playback.span,
            r,
            results.incidents_of(r),
            compared,
            results.incidents_of(compared),
            compared is results.pinned,
            subject,
            subject == results.ego,
            alone if r and alone is not None and alone < len(r.valid) else None,
            self._selection.light,
        )
