"""A stopped run goes on, and never with a stale result."""

import os
import shutil
import sys
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import torch

import shred_studio as shred
from builders import waymo_record
from shred_learn.evaluation import drive as driving
from shred_learn.rollout.policy_handle import open_policy
from shred_learn.sharing import resuming, with_batch
from shred_learn.sharing.fingerprints import Fingerprints
from shred_learn.sharing.journal import KEPT_DAYS, Journal, run_name
from shred_learn.sharing.leader import leading
from shred_sim.files import home
from shred_sim.scenario.model import Scenario
from shred_sim.scene.formats import SceneRef

DONE = []
RUN = run_name(3, [b"a"])


def counted(item, stop_at=None):
    DONE.append(item)
    return -item


def run(stop_after=None, trust_code=True, items=range(5), device="cpu"):
    """What had to be worked out, and what was said."""
    DONE.clear()
    notes = []
    try:
        with leading(device, 1, None, notes.append, journal=True, trust_code=trust_code) as batch:
            for item, result in zip(items, batch.map(items, counted), strict=True):
                assert result == -item
                if item == stop_after:
                    raise KeyboardInterrupt
    except KeyboardInterrupt:
        pass
    return list(DONE), " ".join(notes)


def journals():
    return sorted((home() / resuming.FOLDER).glob("*"))


def test_a_command_goes_on_by_itself_and_plays_again_what_has_changed(cli, tmp_path, monkeypatch):
    shards = [tmp_path / f"{name}.tfrecord" for name in "abcd"]
    for path in shards:
        path.write_bytes(waymo_record(path.stem))
    played, stop_at, drive = [], ["d"], driving.drive

    def watched(scenario, *arguments):
        if scenario.title in stop_at:
            raise KeyboardInterrupt
        played.append(scenario.title)
        return drive(scenario, *arguments)

    monkeypatch.setattr(driving, "drive", watched)
    command = ["eval", "drive", *shards, "--policy", "idm", "--starts", 1, "--seconds", 0.5, "--start", "log", "--json"]
    assert cli(*command)[0] == 130
    shards[1].write_bytes(waymo_record("B"))
    stop_at.clear()
    assert cli(*command, "--seed", 1)[0] == 0
    resumed = cli(*command)
    assert "".join(played) == "abc" + "abcd" + "bd" and "Going on" in resumed[2] and not journals()
    assert resumed[:2] == cli(*command)[:2]


def test_work_with_a_users_code_goes_on_only_when_asked_and_two_versions_never_mix():
    assert run(stop_after=2) == ([0, 1, 2], "Stopped. Run the same again to go on from the results so far.")
    done, said = run(stop_after=0, trust_code=False)
    assert done == [0] and "Starting anew" in said and "again with --resume" in said
    assert run()[0] == [1, 2, 3, 4] and not journals()


@pytest.mark.parametrize("items", [[9, 1, 2, 3, 4], [1, 2, 3, 4], [9, 0, 1, 2, 3, 4]], ids=["edit", "remove", "add"])
def test_a_run_goes_on_though_its_first_input_is_another_and_others_have_run_since(items):
    run(stop_after=2)
    assert run(items=[0, 1])[0] == [0, 1] and len(run(items=range(10, 15))[0]) == 5
    assert run(items=items)[0] == [item for item in items if item > 2] and not journals()


def test_another_device_or_product_starts_anew(monkeypatch):
    run(stop_after=2)
    assert len(run(device="cuda")[0]) == 5
    monkeypatch.setattr(resuming, "product_version", lambda: b"next")
    assert len(run()[0]) == 5 and len(journals()) == 1


def test_a_search_replays_its_generations():
    def job(generations, batch):
        best = 1
        for _ in range(generations):
            best = -min(batch.map([best + 1, best + 2], counted))
        return best // (generations - 3)

    with pytest.raises(ZeroDivisionError):
        with_batch(partial(job, 3), resume=True)
    DONE.clear()
    with pytest.warns(UserWarning, match="left 6 of its results"):
        assert with_batch(partial(job, 4), resume=True) == 9
    assert DONE == [8, 9] and not journals()


def test_fingerprints_tell_apart_whatever_bears_on_a_result():
    scenario = shred.set_parameter(shred.load("builtin:crossroads"), "v", 2, 4)
    handle, nudged = open_policy(), replace(open_policy(), network=deepcopy(open_policy().network))
    assert Fingerprints().of(handle) == Fingerprints().of(nudged)
    with torch.no_grad():
        next(nudged.network.parameters()).view(-1)[0] += 1e-3
    planners = [lambda seen: (1, 0), lambda seen: (2, 0), *(partial(counted, stop_at=n) for n in (1, 2))]
    planners += map(lambda gain: lambda seen: (gain, 0), (1, 2))
    values = [
        *(scenario, replace(scenario, seed=1), shred.set_parameter(scenario, "v", 1, 5)),
        *(shred.add_agent(scenario, position=[-60, -1.65], speed_mps=speed) for speed in (3, "$v", "6 - $v")),
        *(Scenario(map=SceneRef("builtin:avenue", index)) for index in (0, 1)),
        *(handle, nudged, open_policy("idm"), open_policy("log")),
    ]
    fingerprints = Fingerprints()
    assert len(set(map(fingerprints.of, values))) == len(values) and not fingerprints.met_users_code
    assert len({fingerprints.of(replace(handle, planner=planner)) for planner in planners}) == len(planners)
    assert fingerprints.met_users_code


def test_an_edit_of_a_planner_or_of_what_it_imports_is_noticed(tmp_path, monkeypatch):
    files = {
        "edited.py": "import pytest\nfrom tuning.gains import GAIN\ndef drive(seen):\n    return GAIN, 0\n",
        "tuning/__init__.py": "",
        "tuning/gains.py": "from . import base\nGAIN = base.GAIN\n",
        "tuning/base.py": "import tuning.gains\nGAIN = 1\n",
        "tuning/unused.py": "",
    }
    (tmp_path / "tuning").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    handle = open_policy("edited:drive")
    for name, text in files.items():
        before = Fingerprints().of(handle)
        (tmp_path / name).write_text(text + "OTHER = 2\n")
        assert (Fingerprints().of(handle) == before) == ("unused" in name)
    for name in ("edited", "tuning", "tuning.gains", "tuning.base"):
        del sys.modules[name]


def test_a_journal_that_was_cut_off_gives_its_whole_results_and_a_ruined_one_none(tmp_path):
    journal = Journal(tmp_path / "live", RUN, pytest.fail)
    for key in (b"a", b"b", b"c"):
        journal.put(key, key * 10_000)
    shutil.copytree(tmp_path / "live", tmp_path / "cut")
    journal.close(finished=True)
    (log,) = (tmp_path / "cut").glob("*-wal")
    log.write_bytes(log.read_bytes()[:-1000])
    cut = Journal(tmp_path / "cut", RUN, pytest.fail)
    assert [cut.get(key) for key in (b"a", b"b", b"c")] == [b"a" * 10_000, b"b" * 10_000, None]
    cut.close(finished=True)
    run(stop_after=2)
    journals()[0].write_bytes(b"ruined" * 1000)
    assert len(run()[0]) == 5 and not journals()


def test_two_runs_at_once_keep_a_journal_each(tmp_path):
    first, second = (Journal(tmp_path, RUN, pytest.fail) for _ in range(2))
    first.put(b"a", b"first")
    second.put(b"a", b"second")
    first.close(finished=True)
    second.close(finished=False)
    third = Journal(tmp_path, RUN, pytest.fail)
    assert third.get(b"a") == b"second"
    third.close(finished=True)
    assert not list(tmp_path.iterdir())


def test_forgotten_journals_go_and_a_run_does_without_one_that_cannot_be_written():
    run(stop_after=10, items=range(10, 15))
    long_ago = journals()[0].stat().st_mtime - (KEPT_DAYS + 1) * 24 * 3600
    os.utime(journals()[0], (long_ago, long_ago))
    run()
    assert not journals()
    shutil.rmtree(home())
    Path(home()).touch()
    done, said = run()
    assert len(done) == 5 and "cannot be resumed" in said
