"""The same results alone, with helper processes and under torchrun."""

import json
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from functools import partial
from pathlib import Path

import psutil
import pytest

from conftest import ROOT
from sharing_jobs import marks, meet, wait_for
from shred_learn.sharing import leader, machine, with_batch
from shred_learn.sharing.board import Board, Task
from shred_learn.sharing.leader import Pace, leading
from shred_sim.batch import Batch, not_the_files_fault
from shred_sim.errors import InputError

SPEEDS = (1, 2, 3, 4, 5)
DRIVE = ["eval", "drive", "in", "--policy", "sharing_jobs:Planner", "--starts", "2", "--seconds", "1", "--json"]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))


def forget_marks():
    for path in Path().glob("mark-*"):
        path.unlink()


def unfinished():
    return list(Path("home").rglob("*.sqlite*"))


@pytest.fixture
def alone(cli):
    """The status and output of a planner's driving test among the bundled policy, on five scenarios and a bad one."""
    Path("in").mkdir()
    Path("in/6.json").write_text('{"objects": [')
    for speed in SPEEDS:
        agents = f"[{{name: a, position: [-60, -1.65], speed_mps: {speed}}}]"
        text = f"map: builtin:crossroads\nego: a\ntraffic: [3, 1, 0]\nagents: {agents}\n"
        Path(f"in/{speed}.yaml").write_text(text)
    code, output, _ = cli(*DRIVE, "--threads", 1)
    assert code == 1 and len(json.loads(output)["scenes"]) == 5 and not unfinished()
    forget_marks()
    return code, output


def test_a_killed_run_takes_its_helper_along_and_goes_on_with_what_is_missing(alone, cli):
    start = (
        "from shred_learn.sharing import leader as l; l.HELPER_START_S = 0.01; import shred_studio.cli as c; c.main()"
    )
    run = subprocess.Popen(
        [sys.executable, "-c", start, *DRIVE, "--threads=2"], env=os.environ | {"MEET": "2", "HANG": "45"}
    )
    try:
        wait_for(lambda: {4, 5} <= {speed for _, speed in marks()})
        (helper,) = (psutil.Process(process) for process in dict(marks()) if process != run.pid)
        assert {speed for process, speed in marks() if process == helper.pid} & {2, 3}
    finally:
        run.kill()
        run.wait()
    wait_for(lambda: not helper.is_running() or helper.status() == psutil.STATUS_ZOMBIE, 10)
    forget_marks()
    code, output, error = cli(*DRIVE, "--resume")
    assert (code, output) == alone and "left 3 of its results" in error
    assert sorted(speed for _, speed in marks()) == [4, 5] and not unfinished()


def test_two_ranks_print_what_one_process_does(alone):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--nproc-per-node=2", "--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}"]
    command = [sys.executable, "-m", "torch.distributed.run", *options, "-m", "shred_studio", *DRIVE]
    run = subprocess.run(command, env=os.environ | {"MEET": "2"}, capture_output=True, text=True, timeout=300)
    assert (run.returncode, run.stdout) == alone, run.stderr
    assert len(dict(marks())) == 2 and sorted(speed for _, speed in marks()) == list(SPEEDS)
    assert run.stderr.count("skipped 1 of the inputs") == 1 and not unfinished()


def test_one_helper_serves_many_calls_passes_on_errors_and_may_be_killed(monkeypatch):
    monkeypatch.setattr(leader, "HELPER_START_S", 0.01)
    here, notes = os.getpid(), []

    class Awkward(Exception):
        def __init__(self, what, where):
            super().__init__(f"{what} at {where}")

    def work(in_helper, item):
        meet(item, 2)
        return item * item if os.getpid() == here else in_helper(item)

    def bad_file(item):
        raise InputError("bad")

    def fragile_planner(item):
        with not_the_files_fault():
            raise Awkward("lost", "sea")

    def each(in_helper):
        forget_marks()
        return list(batch.each(range(6), partial(work, in_helper)))

    with leading("cpu", 2, None, notes.append, journal=False, trust_code=False) as batch:
        assert each(lambda n: n * n) == [0, 1, 4, 9, 16, 25]
        assert len(each(bad_file)) == 6 - len(batch.skipped) and {entry.cause for entry in batch.skipped} == {"bad"}
        with pytest.raises(Exception, match="lost at sea") as caught:
            each(fragile_planner)
        assert "in fragile_planner" in "".join(traceback.format_exception(caught.value))
        assert len(multiprocessing.active_children()) == 1 and not notes
        assert each(lambda n: os.kill(os.getpid(), signal.SIGKILL)) == [0, 1, 4, 9, 16, 25]
    assert len(notes) == 1 and "Going on without helper process" in notes[0] and not multiprocessing.active_children()


def test_a_scenes_starts_give_the_same_figures_in_parts_and_one_bad_part_costs_the_scene(cli, monkeypatch):
    scene, how = ROOT / "scenarios/r157-style-cut-in.yaml", ["--starts", 5, "--seconds", 1, "--json"]
    commands = [["drive", scene, "--policy", "idm"], ["compare", "idm", "stationary", "--on", scene]]
    whole = [cli("eval", *command, *how)[:2] for command in commands]
    monkeypatch.setattr("shred_learn.evaluation.drive._STARTS_TO_A_PART", 2)
    assert [cli("eval", *command, *how)[:2] for command in commands] == whole and not any(dict(whole))
    batch = Batch()
    assert list(batch.each_in_parts([4, 2, 5], [1, 2, 3], lambda n, k: 6 // (n - k))) == [[2, 3, 6], [1, 2, 3]]
    assert [entry.source for entry in batch.skipped] == ["2"]


def test_a_short_job_starts_no_helper_and_one_that_is_starting_is_not_waited_for(monkeypatch):
    def job(batch):
        return list(batch.map(range(3), lambda _: time.sleep(0.15) or len(multiprocessing.active_children())))

    assert with_batch(job, threads=8) == [0, 0, 0]
    monkeypatch.setattr(leader, "HELPER_START_S", 0.01)
    assert with_batch(job) == [0, 0, 0]
    slow = lambda _: wait_for(multiprocessing.active_children) or os.getpid()  # noqa: E731
    assert with_batch(lambda batch: set(batch.map(range(3), slow)), threads=2) == {os.getpid()}
    assert not multiprocessing.active_children()


def test_work_that_cannot_be_pickled_stays_here():
    lock = threading.Lock()
    with pytest.warns(UserWarning, match="Working in one process"):
        assert with_batch(lambda batch: list(batch.map([1, 2], lambda n: lock and -n)), threads=2) == [-1, -2]
    with pytest.raises(InputError, match="threads must be"):
        with_batch(list, threads=0)


def test_only_a_few_items_are_in_memory_at_once():
    made = []
    items = (made.append(n) or n for n in range(20_000))
    ahead = with_batch(lambda batch: max(len(made) - n for n in batch.map(items, abs)), threads=2)
    assert len(made) == 20_000 and ahead <= 32


def test_the_leader_overtakes_a_helper_only_on_its_first_item():
    board, tasks = Board(), [Task(0), Task(1)]
    for task in tasks:
        board.offer(task)
    assert [board.for_helper(cold=False), board.for_helper(cold=True)] == tasks
    assert board.for_leader(tasks) is tasks[1]
    board.settle(tasks[1], "leader's")
    board.settle(tasks[1], "helper's")
    threading.Timer(0.05, board.settle, (tasks[0], "waited for")).start()
    assert board.for_leader(tasks) is None and [task.outcome for task in tasks] == ["waited for", "leader's"]


@pytest.mark.parametrize(
    ("durations_s", "calls", "open_tasks", "helpers"),
    [
        ([4, 0.5], 1, 1000, 0),  # too early to tell
        ([7, 0.1, 0.1], 1, 20, 0),  # the kernels were slow to load, and 2 s of work are left
        ([7, 1, 1], 1, 61, 10),
        ([60], 1, 1, 0),  # the leader has the last item
        ([4] + [0.1] * 90, 30, 4, 2),  # a search
    ],
)
def test_helpers_are_wanted_when_each_would_earn_its_start(durations_s, calls, open_tasks, helpers, monkeypatch):
    now, pace = [0.0], Pace()
    monkeypatch.setattr(leader, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    for seconds in durations_s:
        with pace.working():
            now[0] += seconds
    pace.calls = calls
    assert pace.helpers_for(open_tasks) == helpers


@pytest.mark.parametrize(("items", "helpers"), [(range(100), 0), (range(10_000), 30), (map(abs, range(999)), 1)])
def test_many_quick_items_get_helpers_though_those_on_the_board_would_not_pay(items, helpers, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(leader, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    monkeypatch.setattr(leader.Helpers, "start_when", lambda self, wanted: None)
    alone = leader.Leader("cpu", 2, None, None, pytest.fail)
    outcomes = alone.outcomes(items, abs)
    for _ in range(70):
        next(outcomes)
        with alone._pace.working():
            now[0] += 0.1
    assert alone._pace.helpers_for(alone._board.open_tasks) == helpers


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step\n", {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000", "job/memory.max": 2**35}),
        (
            "4:memory:/job\n3:cpu,cpuacct:/job\n",
            {
                "cpu,cpuacct/job/cpu.cfs_quota_us": 250000,
                "cpu,cpuacct/job/cpu.cfs_period_us": 100000,
                "cpu,cpuacct/cpu.cfs_quota_us": -1,
                "cpu,cpuacct/cpu.cfs_period_us": 100000,
                "memory/job/memory.limit_in_bytes": 2**35,
            },
        ),
    ],
)
def test_a_containers_limits_count(membership, files, tmp_path, monkeypatch):
    for name, content in (files | {"membership": membership}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(str(content))
    monkeypatch.setattr(machine, "_CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(machine, "_LEAST_PROCESS_BYTES", 2**33)
    monkeypatch.setattr(machine, "available_cores", lambda: 128)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: type("Memory", (), {"available": 2**40}))
    assert machine.usable_cores() == 3
    assert machine.room_for_processes() == 2  # of four shares, this process has begun one and is left another
