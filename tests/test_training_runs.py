import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from builders import waymo_record
from conftest import ROOT, python
from shred_learn.policy.card import policy_path, read_card
from shred_learn.policy.checkpoint import load_policy
from shred_learn.rollout.fanout import fan_out
from shred_learn.training.run_folder import RunFolder
from shred_sim.scenario.sources import open_scenario

SMALL = ["builtin:t-junction", "--set", "worlds.count=2"]
ALONE = [*SMALL, "--threads", 1]
COMMAND = [sys.executable, "-m", "shred_studio", "train"]


def saved_steps(run):
    return read_card(run / "policy.safetensors").steps if (run / "policy.safetensors").exists() else 0


def wait_for_steps(run, process, steps):
    deadline = time.monotonic() + 300
    while saved_steps(run) < steps:
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.1)


def assert_resumed_in_order(run, at_least):
    lines = RunFolder(run).read_metrics()
    steps = [line["steps"] for line in lines]
    assert steps == sorted(set(steps)) and steps[-1] >= at_least and lines[-1]["progress"] == 1
    state = torch.load(run / "resume.pt", weights_only=True)
    assert int(state["optimiser"]["state"][0]["step"]) == 16 * state["updates"] == 16 * lines[-1]["updates"]


def test_the_first_rates_count_the_agents_that_have_not_crashed(cli, tmp_path):
    assert cli("train", *ALONE, "-o", tmp_path / "run", "--steps", 3000, "--init", "bundled")[0] == 0
    vehicles = RunFolder(tmp_path / "run").read_metrics()[0]["vehicle"]
    assert vehicles["episodes"] >= 15 and vehicles["collision"] < 0.2


def test_a_run_writes_its_files_and_is_never_overwritten_unasked(cli, tmp_path):
    run = tmp_path / "run"
    code, _, progress = cli("train", *ALONE, "-o", run, "--steps", 5000)
    assert code == 0 and "steps/s" in progress and "vehicle goal" in progress and "left" in progress
    assert "progress" in json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])["vehicle"]["reward"]
    assert "vehicle/collision" in EventAccumulator(str(run)).Reload().Tags()["scalars"]
    before = (run / "policy.safetensors").read_bytes()
    for extra, cause in (
        ([], "--resume"),
        (["--resume", "--seed", 4], "seed = 0"),
        (["--overwrite", "missing.json"], "No such file"),
    ):
        code, _, error = cli("train", *ALONE, "-o", run, "--steps", 5000, *extra)
        assert code == 1 and cause in error and (run / "policy.safetensors").read_bytes() == before
    assert cli("train", *ALONE, "-o", run, "--steps", 5000, "--overwrite")[0] == 0
    assert (run / "policy.safetensors").exists() and len(list(run.glob("events.*"))) == 1


def test_a_resume_that_cannot_do_as_it_is_told_says_so(cli, tmp_path):
    start = ["train", *ALONE, "-o", tmp_path, "--resume", "--init", "bundled"]
    assert "Training on" in cli(*start, "--steps", 3000)[2]
    code, output, _ = cli(*start, "--steps", 3000)
    assert code == 0 and "Nothing to do" in output
    other = ROOT / "tests/released/v1/run-laptop"
    for extra, cause in (
        (["--minutes", 0.001], "count the whole run"),
        (["--steps", 9000, "--init", other], "started with init = bundled"),
    ):
        code, output, error = cli(*start, *extra)
        assert code == 1 and cause in error and "Finished" not in output


def test_a_checkpoint_always_goes_on_in_the_same_way(cli, tmp_path):
    assert cli("train", *ALONE, "-o", tmp_path / "a", "--steps", 1000)[0] == 0
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    for name in "ab":
        assert (
            cli("train", "-o", tmp_path / name, "--resume", "--steps", 6000, "--threads", 1, "--device", "cpu")[0] == 0
        )
    first, second = (load_policy(tmp_path / name / "policy.safetensors")[0].state_dict() for name in "ab")
    assert all(torch.equal(first[name], second[name]) for name in first)


def test_a_full_disk_is_named_and_the_last_checkpoint_stays(cli, tmp_path):
    resource = pytest.importorskip("resource")
    assert cli("train", *ALONE, "-o", tmp_path, "--steps", 1000)[0] == 0
    before = {name: (tmp_path / name).read_bytes() for name in ("policy.safetensors", "resume.pt")}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        code, _, error = cli("train", *ALONE, "-o", tmp_path, "--resume", "--steps", 5000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert code == 1 and error.endswith("resume.pt: cannot be written: File too large\n")
    assert before == {name: (tmp_path / name).read_bytes() for name in before} and not list(tmp_path.glob(".*.part*"))
    assert cli("train", *ALONE, "-o", tmp_path, "--resume", "--steps", 5000)[0] == 0
    assert_resumed_in_order(tmp_path, 5000)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_loaded_policy_leaves_its_file_unmapped(tmp_path):
    path = shutil.copy(policy_path(None), tmp_path / "preview.safetensors")
    policy, _ = load_policy(path)
    assert policy.ego[0].weight.any() and str(path) not in Path("/proc/self/maps").read_text()


def test_the_paper_preset_trains_for_two_updates_and_rolls_out(cli, tmp_path):
    settings = ["--set", "worlds.count=1", "--set", "segment_steps=8", "--set", "minibatches=2"]
    assert (
        cli(
            "train",
            "builtin:crossroads",
            "-o",
            tmp_path,
            "--preset",
            "paper",
            "--steps",
            300,
            "--threads",
            1,
            *settings,
        )[0]
        == 0
    )
    assert RunFolder(tmp_path).read_metrics()[-1]["updates"] == 2
    r = fan_out(open_scenario("builtin:crossroads"), tmp_path, rollouts=2, seconds=2)
    assert r.position.shape == (2, 32, 21, 3) and (r.position[0] != r.position[1]).any()


def test_fine_tuning_starts_from_the_given_policy(cli, tmp_path):
    assert cli("train", *ALONE, "-o", tmp_path, "--steps", 100, "--init", "bundled")[0] == 0
    (tuned, card), (bundled, first) = load_policy(tmp_path / "policy.safetensors"), load_policy(policy_path(None))
    assert 0 < (tuned.ego[0].weight - bundled.ego[0].weight).abs().max() < 0.01 and card.steps > first.steps


@pytest.mark.parametrize(("how", "threads"), [(signal.SIGINT, 1), (signal.SIGKILL, 2)])
def test_a_run_resumes_after_ctrl_c_or_kill(how, threads, tmp_path):
    run = tmp_path / "run"
    arguments = [
        *COMMAND,
        *SMALL,
        "-o",
        str(run),
        "--set",
        "save_every_s=0.3",
        "--threads",
        str(threads),
        "--device",
        "cpu",
    ]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        wait_for_steps(run, process, 8000)
        process.send_signal(how)
        output = process.communicate(timeout=60)[0]  # ends only once the helper rank has gone too
    assert "Traceback" not in output and (how == signal.SIGKILL or (process.returncode == 0 and "Stopped" in output))
    with (run / "metrics.jsonl").open("a") as file:
        file.write('{"steps": 99')
    goal = saved_steps(run) + 5000
    subprocess.run([*arguments, "--resume", "--steps", str(goal)], check=True, capture_output=True)
    assert_resumed_in_order(run, goal)


def torchrun(*arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--nproc-per-node=2", "--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}"]
    command = [sys.executable, "-m", "torch.distributed.run", *options, *map(str, arguments)]
    return subprocess.Popen(command, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, stdout=subprocess.DEVNULL)


RANK = """
import sys, torch
from pathlib import Path
from shred_learn.training.config import preset, with_settings
from shred_learn.training.process_group import assemble
from shred_learn.training.trainer import Trainer
from shred_sim.scenario.sources import open_scenario

with assemble("cpu", 1, print) as group:
    config = with_settings(preset("laptop"), ["worlds.count=2", f"traffic=[6, 3, {2 - 2 * group.rank}]"])
    trainer = Trainer(config, [open_scenario("builtin:t-junction")], group)
    first = trainer.policy.heads[2].actor.bias.detach().clone()
    trainer.start_worlds()
    for _ in range(3):
        trainer.train_once(0.1)
    extras = {"first": first, "seeds": trainer.collector.env.worlds.columns.start_seed.clone(), "steps": trainer.steps}
    torch.save(trainer.policy.state_dict() | extras, f"{sys.argv[1]}/{group.rank}.pt")
threads = [name.read_text() for name in Path("/proc/self/task").glob("*/comm")]
assert not any("gloo" in name for name in threads), "a thread that outlives its group can abort Python's exit"
"""


def test_two_ranks_keep_equal_weights_though_one_has_no_cyclist_and_leave_no_threads(tmp_path):
    (tmp_path / "rank.py").write_text(RANK)
    assert torchrun(tmp_path / "rank.py", tmp_path).wait(300) == 0
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in range(2))
    assert not torch.equal(first.pop("seeds"), second.pop("seeds"))
    assert first.pop("steps") == second.pop("steps") > 3 * 32 * 2 * 11  # more than the larger rank can have made
    assert all(torch.equal(first[name], second[name]) for name in first)
    assert not torch.equal(second["heads.2.actor.bias"], second["first"]) and second["heads.2.value.mean"] != 0


def children(pid):
    return [int(child) for child in subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()]


def test_a_killed_torchrun_resumes(tmp_path):
    arguments = [
        "-m",
        "shred_studio",
        "train",
        *SMALL,
        "-o",
        tmp_path,
        "--device",
        "cpu",
        "--set",
        "save_every_s=0.3",
        "--resume",
    ]
    process = torchrun(*arguments)
    wait_for_steps(tmp_path, process, 8000)
    for pid in (*children(process.pid), process.pid):
        os.kill(pid, signal.SIGKILL)
    process.wait()
    goal = saved_steps(tmp_path) + 8000
    assert torchrun(*arguments, "--steps", goal).wait(300) == 0
    assert_resumed_in_order(tmp_path, goal)


def test_a_large_set_of_scenes_passes_through_a_small_pool(tmp_path):
    (tmp_path / "many.tfrecord").write_bytes(b"".join(waymo_record(f"scene {k}") for k in range(12)))
    code = f"""
from shred_learn.training.config import preset, with_settings
from shred_learn.training.process_group import ProcessGroup
from shred_learn.training.trainer import Trainer
from shred_sim.scenario.sources import scenarios_in
config = with_settings(preset("laptop"), ["worlds.count=1", "pool=3", "lifetime_steps=8"])
trainer, pools = Trainer(config, scenarios_in([{str(tmp_path)!r}]), ProcessGroup()), []
trainer.start_worlds()
while len(pools) < 3:
    trainer.train_once(0.1)
    pools += [trainer.collector.env.scenarios] * (trainer.collector.env.scenarios not in pools)
trainer.close()
print(*map(len, pools))
"""
    assert python(code).split() == ["3", "3", "3"]
