import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from shred_sim.engine import runtime

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
SHARED = Path(os.environ.get("SHRED_TEST_DATA", ROOT.parent / "shared"))


@pytest.fixture(autouse=True)
def backend(tmp_path, monkeypatch):
    """Tests run on one CPU thread, unless SHRED_TEST_DEVICE says cuda, and leave the user's settings alone."""
    monkeypatch.setenv("SHRED_STUDIO_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("shred_learn.sharing.leader.usable_cores", lambda: 1)
    return runtime.start(os.environ.get("SHRED_TEST_DEVICE", "cpu"), 1)


@pytest.fixture(scope="session")
def shared():
    def find(relative):
        if not (SHARED / relative).exists():
            pytest.skip(f"third-party sample {relative} is not in {SHARED}")
        return SHARED / relative

    return find


@pytest.fixture(scope="session")
def waymo(shared):
    return str(shared("data/womd/motion_data_one_scenario.tfrecord"))


@pytest.fixture
def cli(capsys):
    """Runs the command in this process; gives its status, output and errors."""
    from shred_studio.cli import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_:
            main([str(argument) for argument in arguments])
        return exit_.value.code, *capsys.readouterr()

    return run


def python(code, **environment):
    """Runs code in a fresh process with the tests' helpers on its path, and gives what it printed."""
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")} | environment
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment, timeout=600)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


@pytest.fixture(scope="session")
def display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("the window tests need Xvfb and xdotool")
    from driver import virtual_display

    with virtual_display() as name, pytest.MonkeyPatch.context() as patch:
        patch.setenv("DISPLAY", name)
        yield name
