"""Which device, and how many threads, a command takes when it is told neither."""

import pytest
import torch

from conftest import python
from shred_learn.rollout import job_size
from shred_learn.sharing import machine
from shred_sim.engine import runtime
from shred_sim.scenario.sources import open_scenario
from shred_studio.commands import replay_command


@pytest.mark.parametrize(
    ("words", "takes_card"),
    [
        ("rollout builtin:t-junction --json", False),
        ("rollout builtin:t-junction --json --policy idm", False),
        ("rollout builtin:t-junction --json --device cuda", True),
        ("rollout builtin:t-junction --json --rollouts 2000", True),
        ("rollout builtin:t-junction --json --policy mine:planner", True),
        ("rollout builtin:t-junction --json --policy mine.safetensors", True),
        ("eval drive --policy paper-small", False),
        ("eval compare bundled mine.safetensors", True),
        ("sweep SWEPT --grid gap=10,20 --threads 2", False),
        ("sweep SWEPT --grid gap=10:20:100 --threads 2", True),
    ],
)
def test_auto_takes_a_card_unless_the_job_is_small(words, takes_card, cli, monkeypatch, tmp_path):
    class Started(BaseException):
        pass

    def start_taichi(arch, **_):
        raise Started(arch)

    swept = tmp_path / "swept.yaml"
    swept.write_text("map: builtin:t-junction\nparameters: {gap: [10, 20]}\n")
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "init", lambda: None)
    monkeypatch.setattr(runtime, "_init", start_taichi)
    monkeypatch.setattr(runtime, "_running", None)
    with pytest.raises(Started) as started:
        cli(*(swept if word == "SWEPT" else word for word in words.split()))
    assert started.value.args == (runtime.ti.cuda if takes_card else runtime.ti.cpu,)


@pytest.mark.parametrize(
    ("rollouts", "seconds", "busy_percent", "threads"),
    [(32, 600, 0, 1), (200, 1, 0, 1), (200, 20, 0, 3), (200, 20, 50, 2), (200, 20, 100, 1)],
)
def test_only_a_long_and_crowded_fan_out_gets_idle_cores(rollouts, seconds, busy_percent, threads, monkeypatch):
    monkeypatch.setattr(machine, "usable_cores", lambda: 3)
    monkeypatch.setattr(machine.psutil, "cpu_percent", lambda *_, **__: [busy_percent] * 4)
    assert job_size.threads_for([open_scenario("builtin:t-junction")], rollouts, seconds) == threads


@pytest.mark.parametrize(
    ("device", "has_card", "named"), [("cuda", True, True), ("cpu", True, True), ("cpu", False, False)]
)
def test_a_replay_keeps_its_device_where_there_is_a_choice(device, has_card, named, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_card)
    monkeypatch.setattr(runtime, "_running", runtime.Backend(device, 1))
    assert (f"--device {device} " in replay_command(open_scenario("builtin:t-junction"), 8, None)) == named


@pytest.mark.parametrize("module", ["shred_studio.cli", "shred_learn"])
def test_torch_is_told_not_to_spin_before_it_is_imported(module):
    code = f"import os, sys; os.environ.pop('OMP_WAIT_POLICY', 0); import {module}; "
    assert python(code + "print('torch' in sys.modules, os.environ['OMP_WAIT_POLICY'])").split() == ["False", "PASSIVE"]
