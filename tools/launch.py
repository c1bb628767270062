"""Sets up .venv on first use, then starts the app or the tests. `run` and `run.cmd` hand their arguments to this.

It runs on whichever Python is at hand, in order to find a better one. So it keeps to the syntax and the standard
library of Python 3.6, and quotes the annotations which that cannot evaluate.
"""

import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
WINDOWS = sys.platform == "win32"
TORCH = "torch==2.13.0"  # the tested release
SOURCE_FOLDERS = ("sim", "learn", "shred_studio")
TEST_EXTRAS = "[all,dev]"
TWO_AT_A_TIME = ["-n", "2", "--dist", "loadfile"]  # how the whole suite is run
INTERRUPTED = 130
PROBE_SECONDS = 30

# Where both Taichi and PyTorch have wheels, with the oldest glibc or macOS that those load on.
PLATFORMS = {"linux-x86_64": [2, 28], "macos-arm64": [14], "win-amd64": []}
PLATFORMS_IN_WORDS = "x86-64 Linux with glibc 2.28 or newer, x86-64 Windows, or macOS 14 or newer on Apple silicon"

# Prints the fields of Python. An interpreter may be built for another processor than the machine's, so each is asked.
PROBE = """
import json, os, platform, sys, sysconfig
system, release = sysconfig.get_platform(), ""
if sys.platform == "darwin":
    system, release = "macos-" + platform.machine(), platform.mac_ver()[0]
elif sys.platform == "linux":
    try:
        release = os.confstr("CS_GNU_LIBC_VERSION")
    except (OSError, ValueError):
        system += " without glibc"
if sys.maxsize < 2**32:
    system = "32-bit " + system
build = "free-threaded Python" if sysconfig.get_config_var("Py_GIL_DISABLED") else platform.python_implementation()
print(json.dumps([getattr(sys, "_base_executable", sys.executable), build, sys.version_info[:2], system, release]))
"""


class SetupError(Exception):
    """Ends the launch with its message as one line."""


class Python(NamedTuple):
    executable: str  # outside any virtual environment, so that it outlives the one being replaced
    build: str
    version: "list[int]"
    platform: str
    system_release: str


def numbers(version: str) -> "list[int]":
    return [int(number) for number in re.findall(r"\d+", version)]


def dotted(version: "list[int]") -> str:
    return ".".join(map(str, version))


def supported_versions() -> "list[list[int]]":
    """The versions that pyproject.toml allows, oldest first."""
    text = (ROOT / "pyproject.toml").read_text("utf-8")
    bounds = re.search(r'^requires-python *= *">= *3\.(\d+), *< *3\.(\d+)"', text, re.MULTILINE)
    if not bounds:
        raise SetupError('pyproject.toml must give requires-python in the form ">=3.A,<3.B"')
    return [[3, minor] for minor in range(int(bounds[1]), int(bounds[2]))]


def probe(command: "list[str]") -> "Python | None":
    """Asks an interpreter what it is. Gives None if it does not run."""
    try:
        output = subprocess.check_output(
            [*command, "-I", "-S", "-c", PROBE],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=PROBE_SECONDS,
        )
        return Python(*json.loads(output))
    except (OSError, subprocess.SubprocessError, TypeError, ValueError):
        return None


def needed_python() -> str:
    versions = supported_versions()
    return f"needs Python {dotted(versions[0])} to {dotted(versions[-1])}"


def objection(python: Python) -> "str | None":
    """Says why the app cannot be installed with this interpreter, if it cannot."""
    if python.platform not in PLATFORMS or numbers(python.system_release) < PLATFORMS[python.platform]:
        found = f"{python.platform} {python.system_release}".strip()
        return f"needs {PLATFORMS_IN_WORDS}, but {python.executable} is for {found}"
    if python.build != "CPython" or python.version not in supported_versions():
        found = f"{python.build} {dotted(python.version)}"
        return f"{needed_python()}, but {python.executable} is {found}; install one, or set PYTHON to its path"
    return None


def candidates() -> "Iterator[list[str]]":
    """Commands that may start a suitable interpreter, the user's default first."""
    yield from (["python3"], ["python"], [sys.executable])
    pyenv = Path(os.environ.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv"))
    for version in map(dotted, supported_versions()):
        yield [f"python{version}"]
        if WINDOWS:
            yield ["py", f"-{version}"]
        for path in sorted(pyenv.glob(f"versions/*/bin/python{version}")):  # its shims run only selected versions
            yield [str(path)]


def find_python() -> Python:
    chosen = os.environ.get("PYTHON")
    objections = []
    for command in [[chosen]] if chosen else candidates():
        python = probe(command)
        if python:
            reason = objection(python)
            if not reason:
                return python
            objections.append(reason)
    if objections:
        raise SetupError(objections[0])
    raise SetupError(f"{needed_python()}, but " + (f"PYTHON={chosen} does not run as one" if chosen else "found none"))


def program(venv: Path, name: str) -> str:
    return str(venv / "Scripts" / f"{name}.exe" if WINDOWS else venv / "bin" / name)


def is_usable(venv: Path) -> bool:
    """Whether the environment's interpreter runs, is suitable, and is still the version that made it."""
    settings = venv / "pyvenv.cfg"
    if not settings.is_file():
        return False
    made_by = re.search(r"^version(?:_info)? *= *(\d+\.\d+)", settings.read_text("utf-8", "replace"), re.MULTILINE)
    python = probe([program(venv, "python")])
    return bool(python and made_by and python.version == numbers(made_by[1]) and not objection(python))


def say(message: str) -> None:
    print(f"shred-studio: {message}", file=sys.stderr, flush=True)


def step(command: "list[str]", failure: str) -> None:
    if subprocess.call(command, stdout=sys.stderr) != 0:  # standard output is the app's, and may be piped
        raise SetupError(failure)


def create(venv: Path) -> None:
    """Makes an empty environment. An old one is cleared only once there is an interpreter to replace it with."""
    replacing = (venv / "pyvenv.cfg").is_file()
    if not replacing and venv.exists() and (not venv.is_dir() or any(venv.iterdir())):
        raise SetupError(f"{venv} is not a virtual environment; move it away and try again")
    python = find_python()
    if replacing:
        say(f"the Python that made {venv} is unsuitable or gone")
    say(f"making {venv} with Python {dotted(python.version)}")
    command = [python.executable, "-P", "-m", "venv", "--clear", "--without-pip", str(venv.resolve())]
    step(command, f"could not make {venv}")


def is_installed(venv: Path, extras: str) -> bool:
    """A stamp names the checkout that was installed, because an editable install does not follow a move or a copy."""
    stamp = venv / f"installed{extras}"
    if not stamp.is_file() or stamp.read_bytes() != bytes(ROOT):
        return False
    return stamp.stat().st_mtime >= (ROOT / "pyproject.toml").stat().st_mtime


def install(venv: Path, extras: str) -> None:
    say("installing the requirements, which can take some minutes")
    python = program(venv, "python")
    if not os.path.exists(program(venv, "pip")):
        step(
            [python, "-P", "-m", "ensurepip", "--default-pip"],
            "could not set up pip; on Debian and Ubuntu, install python3-venv and try again",
        )
    for requirement in ([TORCH], ["--editable", f"{ROOT}{extras}"]):
        step(
            [python, "-P", "-m", "pip", "install", "--quiet", *requirement],
            f"pip could not install {requirement[-1]}; see its message above, then try again",
        )
    # pip does this for all but an editable package, and Python may be set not to do it on import.
    subprocess.call([python, "-P", "-m", "compileall", "-qq", *(str(ROOT / folder) for folder in SOURCE_FOLDERS)])
    for name in {"installed", f"installed{extras}"}:
        (venv / name).write_bytes(bytes(ROOT))


def hand_over(command: "list[str]") -> int:
    """Becomes the command. Windows cannot, so there this waits for its status and leaves Ctrl+C to it."""
    if WINDOWS:
        signal.signal(signal.SIGINT, lambda *_: None)
        return subprocess.call(command)
    os.execv(command[0], command)


def launch(arguments: "list[str]") -> int:
    venv = ROOT / ".venv"
    action = arguments[0] if arguments else ""
    extras = TEST_EXTRAS if action in ("setup", "test") else ""
    if not is_usable(venv):
        create(venv)
    if not is_installed(venv, extras):
        install(venv, extras)
    if action == "setup":
        return 0
    if action == "test":
        os.chdir(ROOT)
        command = [program(venv, "python"), "-m", "pytest", *(arguments[1:] or TWO_AT_A_TIME)]
    else:
        command = [program(venv, "shred-studio"), *arguments]
    if not os.path.exists(command[0]):
        raise SetupError(f"{command[0]} is missing; delete {venv} and try again")
    return hand_over(command)


def main(arguments: "list[str]") -> int:
    try:
        return launch(arguments)
    except (SetupError, OSError) as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        say("interrupted")
        return INTERRUPTED


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
