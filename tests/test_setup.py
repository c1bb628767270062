"""The launcher, on a copy of the checkout whose pip only takes notes, and the requirements' bounds."""

import ast
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from tools import launch

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
REQUIREMENTS = {each.name: each.specifier for each in map(Requirement, PROJECT["dependencies"])}
SUITABLE = launch.Python("/opt/python3", "CPython", [3, 12], "linux-x86_64", "2.36")
APP_STATUS = 7

REPORT = f"import json, os, sys; print(json.dumps([os.getcwd(), *sys.argv[1:]])); sys.exit({APP_STATUS})"
PIP = f"""
import os, pathlib, sys
if os.environ.get("FAIL_INSTALL"):
    sys.exit("ERROR: no matching distribution")
with open(os.environ["INSTALL_LOG"], "a") as log:
    print(sys.argv[-1], file=log)
app = pathlib.Path(sys.executable).with_name("shred-studio")
app.write_text(f'''#!/bin/sh\\nexec "{{sys.executable}}" -c '{REPORT}' "$@"''')
app.chmod(0o755)
"""


class Checkout:
    """The launcher's files, with stand-ins for pip, pytest and the app."""

    def __init__(self, folder):
        self.folder, self.root = folder, folder / "a checkout"
        self.venv = self.root / ".venv"
        (self.root / "tools").mkdir(parents=True)
        for name in ("run", "pyproject.toml", "tools/launch.py"):
            shutil.copy(ROOT / name, self.root / name)
        (folder / "modules").mkdir()
        for name, code in {"ensurepip": "", "pip": PIP, "pytest": REPORT}.items():
            (folder / "modules" / f"{name}.py").write_text(code)

    def run(self, *arguments, **environment):
        log = self.folder / "installs"
        log.write_text("")
        stand_ins = {"PYTHON": sys.executable, "PYTHONPATH": str(self.folder / "modules"), "INSTALL_LOG": str(log)}
        result = subprocess.run(
            [self.root / "run", *arguments],
            cwd=self.folder,
            env=os.environ | stand_ins | environment,
            capture_output=True,
            text=True,
            timeout=60,
        )
        self.installs = log.read_text().splitlines()
        return result


@pytest.fixture
def checkout(tmp_path):
    if sys.platform == "win32":
        pytest.skip("the stand-ins are shell scripts")
    return Checkout(tmp_path.resolve())


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Gives the launcher, in this process, an empty checkout and only the interpreters put in the dictionary."""
    interpreters = {}
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    monkeypatch.setattr(launch, "ROOT", tmp_path)
    monkeypatch.setattr(launch, "probe", lambda command: interpreters.get(" ".join(command)))
    monkeypatch.setattr(launch, "step", lambda command, failure: pytest.fail(f"ran {command}"))
    monkeypatch.setenv("PYENV_ROOT", str(tmp_path / "pyenv"))
    monkeypatch.delenv("PYTHON", raising=False)
    return interpreters


def test_the_app_gets_the_callers_arguments_and_folder_and_gives_its_status(checkout):
    result = checkout.run("rollout", "two words", "")
    assert json.loads(result.stdout) == [str(checkout.folder), "rollout", "two words", ""]
    assert result.returncode == APP_STATUS
    assert checkout.installs == [launch.TORCH, str(checkout.root)]


def test_the_tests_run_in_the_checkout_with_the_extras(checkout):
    checkout.run()
    result = checkout.run("test", "-k", "a or b")
    assert json.loads(result.stdout) == [str(checkout.root), "-k", "a or b"]
    assert result.returncode == APP_STATUS
    assert checkout.installs == [launch.TORCH, f"{checkout.root}[all,dev]"]


def test_it_installs_again_only_when_the_project_is_newer(checkout):
    result = checkout.run("setup")
    assert (result.returncode, result.stdout) == (0, "")
    for arguments in ([], ["test"], ["setup"]):
        assert checkout.run(*arguments).stderr == ""
        assert checkout.installs == []
    os.utime(checkout.venv / "installed", (0, 0))
    (checkout.venv / "kept").touch()
    checkout.run()
    assert checkout.installs == [launch.TORCH, str(checkout.root)]
    assert (checkout.venv / "kept").exists()


def test_a_moved_checkout_is_installed_again(checkout):
    checkout.run()
    checkout.root = checkout.root.rename(checkout.folder / "moved")
    assert checkout.run().returncode == APP_STATUS
    assert checkout.installs == [launch.TORCH, str(checkout.root)]


def test_a_failed_install_is_explained_and_tried_again(checkout):
    result = checkout.run(FAIL_INSTALL="1")
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert f"pip could not install {launch.TORCH}" in result.stderr.splitlines()[-1]
    assert checkout.run().returncode == APP_STATUS


@pytest.mark.parametrize("fault", ["vanished", "upgraded"])
def test_an_environment_that_lost_its_python_is_rebuilt(checkout, fault):
    checkout.run()
    (checkout.venv / "stale").touch()
    if fault == "vanished":
        (checkout.venv / "bin/python").unlink()
        (checkout.venv / "bin/python").symlink_to(checkout.folder / "gone")
    else:
        settings = checkout.venv / "pyvenv.cfg"
        settings.write_text(settings.read_text().replace(f"= {sysconfig.get_python_version()}", "= 3.9"))
    assert checkout.run().returncode == APP_STATUS
    assert checkout.installs == [launch.TORCH, str(checkout.root)]
    assert not (checkout.venv / "stale").exists()


def test_a_folder_that_is_no_environment_is_left_alone(checkout):
    checkout.venv.mkdir()
    (checkout.venv / "notes.txt").touch()
    result = checkout.run()
    assert result.returncode == 1
    assert "is not a virtual environment" in result.stderr
    assert os.listdir(checkout.venv) == ["notes.txt"]


def test_a_choice_that_does_not_run_is_named(checkout):
    result = checkout.run(PYTHON="no-such-python", PATH=f"{Path(sys.executable).parent}:{os.defpath}")
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert "PYTHON=no-such-python does not run" in line


def test_an_environment_of_an_unsuitable_python_is_kept_until_it_can_be_replaced(machine, tmp_path):
    folder = tmp_path / ".venv"
    venv.create(folder)
    (folder / "pyvenv.cfg").write_text("version = 3.10.13\n")
    machine[launch.program(folder, "python")] = SUITABLE._replace(version=[3, 10])
    assert not launch.is_usable(folder)
    assert launch.main([]) == 1
    assert (folder / "pyvenv.cfg").exists()


@pytest.mark.parametrize(
    ("difference", "message"),
    [
        ({"version": [3, 10]}, "needs Python 3.11 to 3.13, but /opt/python3 is CPython 3.10"),
        ({"version": [3, 14]}, "needs Python 3.11 to 3.13, but /opt/python3 is CPython 3.14"),
        ({"build": "PyPy"}, "is PyPy 3.12"),
        ({"platform": "linux-aarch64"}, "is for linux-aarch64"),
        ({"platform": "linux-aarch64", "version": [3, 8]}, "is for linux-aarch64"),
        ({"system_release": "2.17"}, "is for linux-x86_64 2.17"),
        ({"platform": "macos-x86_64", "system_release": "15.1"}, "is for macos-x86_64"),
        ({"platform": "macos-arm64", "system_release": "13.6"}, "is for macos-arm64 13.6"),
        ({"platform": "win-arm64", "system_release": ""}, "is for win-arm64"),
    ],
)
def test_what_cannot_work_is_refused_in_one_line_before_anything_is_made(machine, capsys, difference, message):
    machine["python3"] = SUITABLE._replace(**difference)
    assert launch.main([]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (launch.ROOT / ".venv").exists()


@pytest.mark.parametrize(("name", "release"), [("linux-x86_64", "2.28"), ("macos-arm64", "14.0"), ("win-amd64", "")])
def test_platforms_with_wheels_are_accepted(name, release):
    assert launch.objection(SUITABLE._replace(platform=name, system_release=release)) is None


@pytest.mark.parametrize("command", ["python3.12", "py -3.12", "pyenv"])
def test_a_suitable_python_is_found_when_the_default_is_wrong(machine, monkeypatch, tmp_path, command):
    monkeypatch.setattr(launch, "WINDOWS", command.startswith("py "))
    if command == "pyenv":
        path = tmp_path / "pyenv/versions/3.12.1/bin/python3.12"
        path.parent.mkdir(parents=True)
        path.touch()
        command = str(path)
    machine.update({"python3": SUITABLE._replace(version=[3, 14]), command: SUITABLE})
    assert launch.find_python() == SUITABLE


def test_the_users_choice_is_never_overruled(machine, monkeypatch):
    machine.update(python3=SUITABLE, new=SUITABLE._replace(version=[3, 13]), old=SUITABLE._replace(version=[3, 9]))
    monkeypatch.setenv("PYTHON", "new")
    assert launch.find_python() == machine["new"]
    monkeypatch.setenv("PYTHON", "old")
    with pytest.raises(launch.SetupError, match=r"is CPython 3\.9"):
        launch.find_python()


def test_on_windows_it_waits_for_the_status(monkeypatch):
    monkeypatch.setattr(launch, "WINDOWS", True)
    monkeypatch.setattr(launch.signal, "signal", lambda *_: None)
    assert launch.hand_over([sys.executable, "-c", REPORT]) == APP_STATUS
    assert Path(launch.program(Path(".venv"), "python")) == Path(".venv/Scripts/python.exe")


def test_the_launcher_allows_the_pythons_that_the_project_does():
    allowed = SpecifierSet(PROJECT["requires-python"])
    assert launch.supported_versions() == [[3, minor] for minor in range(100) if f"3.{minor}" in allowed]


def test_old_pythons_can_read_the_launcher():
    tree = ast.parse(Path(launch.__file__).read_text("utf-8"), feature_version=(3, 6))
    annotations = [getattr(node, field, None) for node in ast.walk(tree) for field in ("annotation", "returns")]
    assert [ast.unparse(each) for each in annotations if isinstance(each, ast.Subscript | ast.BinOp)] == []


def test_the_project_allows_the_torch_that_the_launcher_installs():
    assert launch.TORCH.removeprefix("torch==") in REQUIREMENTS["torch"]


@pytest.mark.parametrize(
    ("name", "version"),
    [("scipy", "1.13.1"), ("scipy", "1.14.1"), ("pillow", "10.1.0"), ("shapely", "2.1.2"), ("dearpygui", "2.1.1")],
)
def test_releases_that_break_the_app_are_excluded(name, version):
    assert version not in REQUIREMENTS[name]
