"""Everything that the window shows and does, apart from its widgets: the parts, and what takes several of them."""

import time

from shred_learn.baselines import policy_files
from shred_learn.evaluation.incidents import Incident
from shred_sim import progress
from shred_sim.outputs import Inputs
from shred_sim.rollouts import Rollouts
from shred_sim.scene.model import DT_S
from shred_studio.editor.camera import Camera
from shred_studio.editor.checkpoints import Checkpoints
from shred_studio.editor.comparison import Comparison, Pane
from shred_studio.editor.dispatcher import STARTING, Dispatcher
from shred_studio.editor.document import Document, Recovery
from shred_studio.editor.editing import Editing
from shred_studio.editor.exporting import Exporter
from shred_studio.editor.messages import Focus, Played, Replayed, Sight
from shred_studio.editor.notices import Notices
from shred_studio.editor.options import PlayOptions
from shred_studio.editor.playback import Playback
from shred_studio.editor.preferences import Preferences
from shred_studio.editor.replays import Replays
from shred_studio.editor.results import Results
from shred_studio.editor.selection import Selection
from shred_studio.editor.studies import Studies
from shred_studio.editor.tables import Tables
from shred_studio.editor.timeline import TimelineData
from shred_studio.render.picture import Painter, Picture

_RECOVERY_EVERY_S = 1.0


class Session:
    """The parts last as long as the window, so a widget may hold on to one, or to its methods."""

    def __init__(self, document: Document, policy: str | None = None) -> None:
        self.preferences = Preferences.load()
        self.recovery = Recovery()
        self.notices = Notices(STARTING)
        self.editing = Editing(document)
        self.options = PlayOptions(policy)
        self.results = Results()
        self.dispatcher = Dispatcher(self.editing, self.options, self.results, self.notices)
        self.selection = Selection(self.editing, self.results, self.notices)
        self.playback = Playback(self.editing, self.options, self.results)
        self.timeline = TimelineData(self.editing, self.results, self.selection, self.playback)
        self.camera = Camera(self.editing, self.results)
        self.tables = Tables(self.editing, self.results, self.dispatcher)
        self.studies = Studies(self.editing, self.options, self.dispatcher)
        self.replays = Replays(self.results, self.dispatcher, self.tables, self.selection, self.playback, self.camera)
        self.checkpoints = Checkpoints(self.dispatcher, self.options)
        self.comparison = Comparison(self.editing, self.results, self.checkpoints)
        self.exporter = Exporter(self.notices)
        self._kept_at = 0.0
        self.show(document)

    def show(self, document: Document) -> None:
        progress.report(progress.Stage.DRAWING, progress.is_large(document.scene.map))
        self.painter = Painter(document.scene)
        self._earlier_painters: dict[int, Painter] = {}
        self.checkpoints.forget_rollouts()
        self.editing.open(document)
        self.dispatcher.forget()
        self.results.clear()
        self.tables.reset()
        self.studies.reset()
        self.selection.select(None)
        self.playback.rollout = None
        self.playback.scrub(0.0)
        self.camera.fit()
        self.camera.framed = False
        self.notices.error = ""

    @property
    def focus(self) -> Focus | None:
        """The rollout and agent whose observations are to be shown."""
        isolated = self.selection.isolated
        return None if isolated is None or self.selection.row is None else (self.playback.lead, isolated)

    def visible_sight(self) -> Sight | None:
        """What the agent in focus observes, unless at this step it has yet to enter or has left."""
        sight, rollouts = self.results.sight, self.results.rollouts
        if sight is None or rollouts is None or sight.focus != self.focus or self.playback.log_alone:
            return None
        return sight if rollouts.valid[self.playback.lead, self.selection.row, self.playback.step] else None

    def picture(self) -> Picture:
        hidden, is_large = self.camera.hidden, progress.is_large(self.editing.document.scene.map)
        replay, rollouts = self.results.replay, self.results.rollouts
        scenario = replay.job.scenario if replay else self.editing.played if is_large else self.editing.scenario
        return Picture(
            view=self.camera.view,
            scenario=scenario,
            rollouts=rollouts,
            pinned=None if replay else self.results.pinned,
            outdated=self.results.whole if self.dispatcher.playing and not self.results.steps else None,
            manoeuvre=self.selection.manoeuvre,
            theme=self.preferences.theme,
            hidden=hidden if self.editing.draft is None else hidden | {"rollouts"},
            overlays=self.camera.overlays,
            trails=self.camera.trails,
            labels=self.camera.labels,
            picked=self.comparison.picked,
            agent=self.selection.row,
            viewer=self.selection.viewer if scenario.occlusion else None,
            rollout=self.playback.shown_alone,
            log_alone=self.playback.log_alone,
            track=self.selection.isolated,
            text_scale=self.preferences.scale,
            title=f"{replay.title} · {rollouts.policy} · seed {rollouts.seed}" if replay and rollouts else "",
        )

    def panes(self) -> list[Pane]:
        return self.comparison.panes(self.picture())

    def painter_of(self, pane: Pane) -> Painter:
        """Each pane has its own, which keeps that pane's backdrop."""
        if pane.earlier is None:
            return self.painter
        if pane.earlier not in self._earlier_painters:
            self._earlier_painters[pane.earlier] = Painter(self.editing.document.scene)
        return self._earlier_painters[pane.earlier]

    def inputs(self) -> Inputs:
        """What no export may replace."""
        path = self.editing.document.path
        own = [path] if path else []
        return Inputs([*own, *self.editing.scenario.input_files(), *policy_files(self.options.policy)])

    def toggle_pin(self) -> None:
        if self.results.pinned is not None:
            self.results.unpin()
        elif self.dispatcher.fanned:
            self.results.pin()
        else:
            self.notices.note("There is nothing to pin until the scenario has been played as it now is.")

    def flip(self) -> None:
        if self.comparison.active:
            self.comparison.flip()
        else:
            self.notices.note("There is nothing to flip to. Pin a fan-out (Ctrl+P), then edit.")

    def jump_to(self, incident: Incident, rollouts: Rollouts) -> None:
        """`rollouts` are the fan-out's or the replay's."""
        row = incident.agents[0]
        self.selection.isolated = rollouts.source_id[row]
        if self.results.replay is None or rollouts is not self.results.rollouts:
            self.replays.show_rollout(incident.rollout)
        self.camera.followed = None
        self.playback.scrub(incident.step * DT_S)
        self.camera.close_in_on(*rollouts.position[incident.rollout, row, incident.step, :2].tolist())

    def tick(self, elapsed_s: float) -> None:
        """Call once a frame."""
        self.options.follow(self.editing.document.scenario)
        for reply in self.dispatcher.receive():
            self.checkpoints.receive(reply)
            if isinstance(reply, Played):
                self._look_at_new_rollouts()
            elif isinstance(reply, Replayed):
                self.replays.look_at_replay()
        self.dispatcher.keep_up(self.focus, self.tables.open and self.tables.source == "fan-out", self.tables.agent)
        self.checkpoints.keep_up()
        self.playback.advance(elapsed_s)
        if self.camera.followed != self.selection.isolated or self.editing.draft is not None:
            self.camera.followed = None
        self.camera.follow(self.playback.lead, self.playback.smooth_step)
        self.exporter.poll()
        self.timeline.keep_up()
        if time.monotonic() - self._kept_at > _RECOVERY_EVERY_S and self.editing.draft is None:
            self._kept_at = time.monotonic()
            self.recovery.keep(self.editing.document)

    def close(self) -> None:
        self.recovery.close()
        self.exporter.finish()
        self.timeline.close()
        self.dispatcher.worker.close()

    def _look_at_new_rollouts(self) -> None:
        self.camera.followed = None
        if not self.camera.framed:
            self.camera.fit()
            self.camera.framed = self.results.steps > 0
