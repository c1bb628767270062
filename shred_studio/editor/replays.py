"""Replays the rollout of a row of the table, following its ego from shortly before the worst moment."""

from collections.abc import Sequence

from shred_learn.experiments.results import Search
from shred_sim.errors import InputError
from shred_sim.scene.model import DT_S
from shred_studio.editor.camera import Camera
from shred_studio.editor.dispatcher import Dispatcher
from shred_studio.editor.messages import Job
from shred_studio.editor.playback import Playback
from shred_studio.editor.results import Replay, Results, Study
from shred_studio.editor.selection import Selection
from shred_studio.editor.tables import Tables
from shred_studio.editor.worst_moment import worst_moment

LEAD_IN_S = 2.0


class Replays:
    def __init__(
        self,
        results: Results,
        dispatcher: Dispatcher,
        tables: Tables,
        selection: Selection,
        playback: Playback,
        camera: Camera,
    ) -> None:
        self._results, self._dispatcher, self._tables = results, dispatcher, tables
        self._selection, self._playback, self._camera = selection, playback, camera

    @property
    def chosen_row(self) -> int | None:
        """Of the table that is shown."""
        if replay := self._dispatcher.awaited or self._results.replay:
            return replay.row if replay.study is self._tables.study else None
        return self._playback.shown_alone if self._tables.source == "fan-out" else None

    def play_row(self, row: int) -> None:
        """Of the table that is shown."""
        sheet, measured = self._tables.sheet, self._results.measured
        if study := self._tables.study:
            self.play_trial(study, row)
        elif sheet and measured:
            self.show_rollout(row)
            self._follow(row, measured.subjects, sheet.broken(row))

    def play_trial(self, study: Study, row: int) -> None:
        """The worker plays it again, with the scenario and policy that the study had."""
        assert study.found is not None
        trial, basis, now = study.found.trial(row), study.basis, self._dispatcher.basis
        if basis.policy == now.policy and basis.stamp != now.stamp:
            raise InputError("A newer checkpoint has replaced the one that played this rollout. Start it again.")
        job = Job("replay", trial.scenario, basis.policy, 1, basis.seconds, first=trial.rollout, stamp=basis.stamp)
        title = f"{'Search' if isinstance(study.found, Search) else 'Sweep'}, rollout {row + 1}"
        self._dispatcher.ask_for(Replay(job, study, row, title))

    def look_at_replay(self) -> None:
        """Call when it has been played."""
        if (replay := self._results.replay) and replay.played and (sheet := self._tables.sheet_of(replay.study)):
            self._playback.rollout = None
            self._follow(0, replay.played.subjects, sheet.broken(replay.row))

    def show_rollout(self, rollout: int | None) -> None:
        """One of the fan-out's, or all of them."""
        self._dispatcher.end_replay()
        self._playback.rollout = rollout
        if rollout is None:
            self._camera.followed = None

    def _follow(self, rollout: int, subjects: Sequence[int], broken: Sequence[str]) -> None:
        r = self._results.rollouts
        assert r is not None
        row, step = worst_moment(r, rollout, subjects, broken) or (None, 0)
        self._playback.scrub(max(step * DT_S - LEAD_IN_S, 0.0))
        self._playback.toggle()
        self._selection.isolated = self._camera.followed = None if row is None else r.source_id[row]
        if row is not None:
            self._camera.close_in_on(*r.position[rollout, row, step, :2].tolist())
            self._camera.framed = True
