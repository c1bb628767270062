"""The traffic with the worker: asks for whatever the results lack, and files the replies."""

from copy import copy
from dataclasses import replace

from shred_sim import progress
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.checks import Checks
from shred_sim.scenario.model import Scenario
from shred_studio.editor.editing import Editing
from shred_studio.editor.messages import (
    Cancel,
    Done,
    Ended,
    Failed,
    Focus,
    Found,
    Job,
    JobKind,
    Judged,
    Measured,
    Played,
    Ready,
    Replayed,
    Reply,
    Sight,
    Status,
)
from shred_studio.editor.notices import Notices
from shred_studio.editor.options import PlayOptions
from shred_studio.editor.results import Replay, Results, Study, StudyKind
from shred_studio.editor.worker import Worker

STARTING = Status("Starting the simulator…", 0.1)
_LOADING = Status("Loading the simulator. The very first start compiles it, which takes about 15 s…", 0.5)


class Dispatcher:
    def __init__(self, editing: Editing, options: PlayOptions, results: Results, notices: Notices) -> None:
        self._editing, self._options, self._results, self._notices = editing, options, results, notices
        self.worker = Worker()
        self.backend = ""
        self._bare = editing.scenario, _bare(editing.scenario)
        self.forget()

    def forget(self) -> None:
        self.cancel_study()
        self.awaited: Replay | None = None  # asked for, and not yet played
        self._asked: Job | None = None
        self._shown: Job | None = None
        self._sent: dict[JobKind, Job] = {}  # the last inspection, measurement and replay
        self._scene_sent = False

    @property
    def fanned(self) -> bool:
        """Whether there is a whole fan-out of the scenario as it now is."""
        fan = self._results.fan
        return self._shown == self._job("fan") and fan is not None and fan.steps > 0

    @property
    def current(self) -> bool:
        """Whether that is what is on screen."""
        return self.fanned and self._results.replay is None

    @property
    def basis(self) -> Job:
        """All that a sweep or search takes from the window, but for the checks."""
        return replace(self._job("fan"), rollouts=0, vary_start=False)

    @property
    def playing(self) -> bool:
        """Whether the worker has a fan-out or a replay in hand."""
        return self.worker.job is not None and self.worker.job.kind in ("fan", "replay")

    def fan_out(self) -> None:
        self._play(self._job("fan"))

    def cancel_playing(self) -> None:
        """What is on screen stays, and nothing is played until the next edit."""
        if self.playing:
            self.awaited, self._notices.status = None, Status("")
            self._submit(self._job("rest"))

    def start_study(self, kind: StudyKind, study: Study) -> None:
        self.cancel_study()
        self._results.studies[kind], self._notices.error = study, ""
        self.worker.study(study.job)

    def cancel_study(self) -> None:
        """What it has found stays."""
        if study := self._results.running:
            study.state = "cancelled"
            self.worker.study(Cancel())

    def ask_for(self, replay: Replay) -> None:
        self.awaited, self._notices.error = replay, ""
        self._sent.pop("replay", None)

    def end_replay(self) -> None:
        self.awaited = None
        if self._results.replay:
            self._results.replay = self._results.sight = None
            self._sent.pop("inspect", None)

    def receive(self) -> list[Reply]:
        """File the replies that have come."""
        replies = self.worker.replies()
        for reply in replies:
            self._file(reply)
        return replies

    def keep_up(self, focus: Focus | None, measured: bool = False, agent: str | None = None) -> None:
        """Play the scenario if it has changed. Otherwise play the awaited replay, get the fan-out `measured` for an
        agent or the ego, or find out what the agent in focus observes.
        """
        wanted = self._job("fan" if self._options.automatic and self._editing.draft is None else "preview")
        busy, results = self.worker.job, self._results
        if self._asked not in (wanted, replace(wanted, kind="fan")):
            if not (busy and busy.kind == wanted.kind == "preview"):  # let a preview finish, or a drag would show none
                self._play(wanted)
        elif self.awaited and (busy is None or busy.kind in ("inspect", "replay")):
            self._submit_once(self.awaited.job)
        elif busy is None:
            if measured and self.fanned and results.fan:
                job = replace(self._job("measure"), measuring=(results.fan, agent))
                if self._submit_once(job):
                    results.measured = None
                    return
            if focus is not None and (results.replay or self.fanned):
                job = replace(results.replay.job if results.replay else self._job("fan"), kind="inspect", focus=focus)
                if self._submit_once(job):
                    results.sight = None

    def _job(self, kind: JobKind) -> Job:
        if self._bare[0] is not self._editing.played:  # making a scenario checks it, too slowly for every frame
            self._bare = self._editing.played, _bare(self._editing.played)
        options, scenario = self._options, self._bare[1]
        return Job(
            kind,
            scenario,
            options.policy,
            options.count,
            options.seconds,
            options.vary_start,
            stamp=options.policy_stamp,
        )

    def _play(self, job: Job) -> None:
        self.end_replay()
        self._asked, self._notices.error = job, ""
        self._submit(replace(job, scenario=self._editing.played))

    def _submit_once(self, job: Job) -> bool:
        if is_new := job != self._sent.get(job.kind):
            if busy := self.worker.job:
                self._sent.pop(busy.kind, None)  # it is dropped
            self._sent[job.kind] = job
            self._submit(job)
        return is_new

    def _submit(self, job: Job) -> None:
        if not self._scene_sent:
            document, self._scene_sent = self._editing.document, True
            # Another thread pickles it, while drawing may add cached properties to the window's own map.
            scene = replace(document.unedited_scene, map=copy(document.unedited_scene.map))
            job = replace(job, scene=(document.scene_source, scene))
            if progress.is_large(document.scene.map):
                self._notices.status = Status.of_stage(*progress.Stage.HANDING_OVER.value)
        self.worker.submit(job)

    def _is_needless(self, played: Rollouts) -> bool:
        """A preview that shows no other start, with a fan-out to follow."""
        follows = self._asked is not None and self._asked.kind == "fan"
        return follows and not played.steps and self._results.steps > 0 and self._results.starts_like(played)

    def _file(self, reply: Reply) -> None:
        results, notices = self._results, self._notices
        match reply:
            case Ready(backend):
                self.backend, notices.status = backend, _LOADING if self.worker.job else notices.status
            case Status():
                notices.status = reply
            case Played(rollouts) if self._is_needless(rollouts):
                pass  # the old fan-out stays until the new one is there
            case Played(rollouts):
                results.adopt(rollouts)
                self._shown, self._sent = self._asked, {}
            case Judged() if results.fan:
                results.verdicts[results.fan] = reply
            case Measured():
                results.measured = reply
            case Replayed() if self.awaited and self.awaited.job == self._sent.get("replay"):
                results.replay, results.sight, self.awaited = replace(self.awaited, played=reply), None, None
                self._sent.pop("inspect", None)
            case Sight():
                results.sight = reply
            case Found(found) if results.running:
                results.running.found = found
            case Ended(error) if study := results.running:
                study.state, study.error = "failed" if error else "done", error
            case Failed(cause):
                notices.error, notices.status, self.awaited = cause, Status(""), None
            case Done():
                notices.end_progress()


def _bare(scenario: Scenario) -> Scenario:
    """Without what has no effect on a rollout, so that changing that plays nothing again."""
    return replace(scenario, name="", checks=Checks(), seconds=None, rollouts=None)
