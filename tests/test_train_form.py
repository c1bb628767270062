"""What the Train tab says and asks for, with the test writing the run's folder in place of a process."""

import shutil
from pathlib import Path

import pytest

from shred_learn.policy.card import policy_path
from shred_learn.training.config import fine_tuning
from shred_learn.training.run_folder import RunFolder
from shred_sim.errors import InputError
from shred_sim.scenario.reader import parse_scenario
from shred_sim.scene.formats import read_scene
from shred_studio.commands import from_here
from shred_studio.editor import dispatcher, train_form, training
from shred_studio.editor.document import Document
from shred_studio.editor.session import Session
from shred_studio.editor.train_form import Source, TrainForm
from test_editor import IdleWorker


class Process:
    code = None

    def __init__(self, *_, **__):
        pass

    def poll(self):
        return Process.code

    def terminate(self):
        Process.code = -15


@pytest.fixture
def form(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(dispatcher, "Worker", IdleWorker)
    monkeypatch.setattr(training.subprocess, "Popen", Process)
    monkeypatch.setattr(Process, "code", None)
    monkeypatch.setattr(train_form, "_POLL_S", -1)
    scenario = parse_scenario(b"map: builtin:crossroads", Path())
    session = Session(Document(scenario, read_scene(scenario.map)), "idm")
    yield TrainForm(session)
    session.close()


def begin(folder):
    folder.path.mkdir(parents=True, exist_ok=True)
    folder.metrics.unlink(missing_ok=True)
    folder.write_config(fine_tuning("bundled", None))


def update(folder, steps, seconds):
    folder.append_metrics({"steps": steps, "seconds": seconds, "progress": seconds / 300, "steps_per_s": 20_049})
    folder.checkpoint(steps).parent.mkdir(exist_ok=True)
    for path in (folder.checkpoint(steps), folder.policy, folder.state):
        shutil.copyfile(policy_path(None), path)


def said(form):
    form.follow()
    return form.run.state()


def test_each_stage_of_a_run_is_told_and_nothing_of_the_run_that_it_replaces(form):
    folder = RunFolder(form.path)
    begin(folder)
    update(folder, 9_000_000, 299)
    form.start(overwrite=True)
    assert said(form).text.startswith("Starting") and said(form).spent == "0:00 of 5:00" and not form.comparable
    begin(folder)
    assert said(form).text.startswith("Playing the first update")
    update(folder, 41_200, 165)
    assert (said(form).text, said(form).spent) == ("Training: 41,000 steps, at 20,000 a second.", "2:45 of 5:00")
    form.stop()
    assert folder.stop_request.exists() and said(form).text.startswith("Saving") and not form.resumable
    Process.code = 0
    assert said(form).text == "Stopped after 41,000 steps in 2:45." and form.resumable
    assert form.folder == "runs/run-2"

    Process.code = None
    form.resume()
    assert said(form).text.startswith("Starting") and said(form).spent == "2:45 of 5:00"
    assert from_here(form.command_request().command()).endswith("-o runs/run-1 --minutes 5 --resume")


def test_a_run_that_is_still_starting_stops_at_once(form):
    form.start()
    form.stop()
    assert said(form).text == "Stopped before it had trained." and not form.running and form.folder == "runs/run-1"


def test_a_run_from_elsewhere_is_not_called_stopped(form):
    begin(folder := RunFolder(Path("theirs")))
    update(folder, 2_400_000, 60)
    form.open(folder.path)
    assert said(form).text.startswith("Not started from here: 2.4 million steps in 1:00, last heard of")


def test_the_preview_stands_in_for_the_users_policy_and_gives_it_back(form):
    session = form._session
    form.start()
    begin(folder := form.run.folder)
    for k in range(1, 7):
        update(folder, k * 100_000, k)
    form.follow()
    form.spread_checkpoints(3)
    assert [checkpoint.steps for checkpoint in session.checkpoints.shown] == [0, 200_000, 400_000]
    assert session.options.policy == str(folder.path) and session.panes()[-1].title == "600,000 steps"
    Process.code = 0
    form.follow()
    assert "-o runs/run-2 --minutes 5 --init bundled" in from_here(form.command_request().command())
    form.set_preview(False)
    assert session.options.policy == "idm" and len(session.panes()) == 1
    form.set_preview(True)
    session.options.use_policy("log")
    form.follow()
    assert session.options.policy == "log" and not form.preview


def test_a_run_that_could_not_work_is_refused(form):
    begin(folder := RunFolder(form.path))
    update(folder, 1, 1)
    form._session.options.use_policy("runs/run-1")
    with pytest.raises(InputError, match="which a run would replace"):
        form.start(overwrite=True)
    form.folder, form.on = "runs/next", Source.FILES
    with pytest.raises(InputError, match="Give the path"):
        form.start()
    form.on = Source.MAPS
    assert form.command_request().init == "runs/run-1" and form.run is None
