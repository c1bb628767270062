"""The traffic with the worker: asks for whatever the results lack, and files the replies."""

from copy import copy
from dataclasses import replace

from shred_sim import progress
from shred_studio.editor.editing import Editing
from shred_studio.editor.messages import (
    Done,
    Failed,
    Focus,
    Hit,
    Job,
    JobKind,
    Judged,
    Played,
    Ready,
    Reply,
    Sight,
    Status,
)
from shred_studio.editor.notices import Notices
from shred_studio.editor.options import PlayOptions
from shred_studio.editor.results import Results
from shred_studio.editor.worker import Worker


class Dispatcher:
    def __init__(self, editing: Editing, options: PlayOptions, results: Results, notices: Notices) -> None:
        self._editing, self._options, self._results, self._notices = editing, options, results, notices
        self.worker = Worker()
        self.backend = ""
        self._unnamed = editing.scenario, replace(editing.scenario, name="")
        self.forget()

    def forget(self) -> None:
        self.awaited: Hit | None = None  # to be shown when the fan-out that was asked for arrives
        self._asked: Job | None = None
        self._shown: Job | None = None
        self._inspected: Job | None = None
        self._scene_sent = False

    @property
    def current(self) -> bool:
        """Whether the rollouts on screen are a whole fan-out of the scenario as it now is."""
        return self._shown == self._job("fan") and self._results.steps > 0

    def fan_out(self, awaited: Hit | None = None) -> None:
        self._play(self._job("fan"))
        self.awaited = awaited

    def search(self, seeds: int) -> None:
        self._results.hits, self._results.searched = [], seeds
        self._notices.error = ""
        self.worker.submit(replace(self._job("search"), rollouts=seeds))

    def receive(self) -> bool:
        """File the replies that have come. Returns whether there are new rollouts among them."""
        replies = self.worker.replies()
        for reply in replies:
            self._file(reply)
        return any(isinstance(reply, Played) for reply in replies)

    def keep_up(self, focus: Focus | None) -> None:
        """Play the scenario if it has changed, and otherwise find out what the agent in focus observes."""
        wanted = self._job("fan" if self._options.automatic and self._editing.draft is None else "preview")
        busy = self.worker.job
        if self._asked not in (wanted, replace(wanted, kind="fan")):
            if not (busy and busy.kind == wanted.kind == "preview"):  # let a preview finish, or a drag would show none
                self._play(wanted)
        elif focus is not None and busy is None and self.current:
            inspect = replace(self._job("inspect"), focus=focus)
            if inspect != self._inspected:
                self._inspected, self._results.sight = inspect, None
                self._submit(inspect)

    def _job(self, kind: JobKind) -> Job:
        """Without the scenario's name, so that renaming it plays nothing again."""
        if self._unnamed[0] is not self._editing.played:  # making a scenario checks it, too slowly for every frame
            self._unnamed = self._editing.played, replace(self._editing.played, name="")
        options, scenario = self._options, self._unnamed[1]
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
        if self._asked and replace(self._asked.scenario, seed=0) != replace(job.scenario, seed=0):
            self._results.hits, self._results.searched = [], 0  # they were found in another scenario
        self._asked, self.awaited = job, None
        self._notices.error = ""
        self._submit(job)

    def _submit(self, job: Job) -> None:
        if not self._scene_sent:
            document, self._scene_sent = self._editing.document, True
            # Another thread pickles it, while drawing may add cached properties to the window's own map.
            scene = replace(document.unedited_scene, map=copy(document.unedited_scene.map))
            job = replace(job, scene=(document.scene_source, scene))
            if progress.is_large(document.scene.map):
                self._notices.status = Status.of_stage(*progress.Stage.HANDING_OVER.value)
        self.worker.submit(replace(job, scenario=self._editing.played))

    def _file(self, reply: Reply) -> None:
        results, notices = self._results, self._notices
        match reply:
            case Ready(backend):
                self.backend = backend
            case Status():
                notices.status = reply
            case Played(rollouts):
                results.adopt(rollouts)
                self._shown, self._inspected = self._asked, None
            case Judged():
                results.judged = reply
            case Hit():
                results.hits = [*results.hits, reply]
            case Sight():
                results.sight = reply
            case Failed(cause):
                notices.error, notices.status = cause, Status("")
            case Done():
                notices.end_progress()
