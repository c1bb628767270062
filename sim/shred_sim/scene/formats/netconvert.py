"""SUMO's netconvert, run within limits of time and memory."""

import os
import re
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from shred_sim.errors import InputError
from shred_sim.extras import require

TIME_LIMIT_S = 120
MEMORY_LIMIT_MB = 2000
_WATCH_S = 0.02
_QUIET = ("--xml-validation=never", "--xml-validation.net=never", "--no-warnings")


class Refusal(InputError):
    """netconvert found fault with its input."""


@contextmanager
def converted(files: Mapping[str, bytes], options: Sequence[str]) -> Iterator[Path]:
    """Yields the file `out`. Runs in a scratch folder on fixed names, since netconvert splits a path at commas."""
    home = require("sumo").SUMO_HOME
    with TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        command, log = [str(Path(home, "bin", "netconvert")), *options, *_QUIET], Path(folder, "log")
        with log.open("wb") as errors:
            environment = os.environ | {"SUMO_HOME": home}
            status = _watch(
                subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=errors)
            )
        if status:
            cause = next(iter(log.read_text(errors="replace").splitlines()), f"it ended with status {status}")
            raise Refusal(f"netconvert cannot convert it: {cause.removeprefix('Error: ')[:200]}")
        yield Path(folder, "out")


def _watch(process: subprocess.Popen[bytes]) -> int:
    """Its exit status. Memory is polled, since only Linux enforces a limit that is set on a process."""
    try:
        deadline = time.monotonic() + TIME_LIMIT_S
        while process.poll() is None:
            if time.monotonic() > deadline:
                raise InputError(f"netconvert needed more than the limit of {TIME_LIMIT_S} s; use a smaller map")
            with suppress(psutil.Error):  # it has just ended
                if psutil.Process(process.pid).memory_info().rss > MEMORY_LIMIT_MB * 2**20:
                    raise InputError(
                        f"netconvert needed more than the limit of {MEMORY_LIMIT_MB} MB of memory; use a smaller map"
                    )
            time.sleep(_WATCH_S)
        return process.returncode
    finally:
        process.kill()
        process.wait()


def network_to_opendrive(content: bytes) -> bytes:
    """A SUMO network's roads, in the same frame."""
    return write_opendrive({"in": content}, ("--sumo-net-file=in", "--offset.disable-normalization"))


def write_opendrive(files: Mapping[str, bytes], options: Sequence[str]) -> bytes:
    """The same bytes each time. Left-hand traffic gets left lanes, or its junctions would lie a lane's width off."""
    with converted(files, (*options, "--opendrive-output=out", "--opendrive-output.lefthand-left")) as written:
        content = re.sub(rb"<!--.*?-->", b"", written.read_bytes(), count=1, flags=re.DOTALL)
    if b"<left>" in content and b"<right>" not in content and b" rule=" not in content:
        content = content.replace(b"<road ", b'<road rule="LHT" ').replace(b'revMinor="4"', b'revMinor="5"', 1)
    return _as_the_schema_wants(re.sub(rb' date="[^"]*"', b"", content, count=1))


def _as_the_schema_wants(content: bytes) -> bytes:
    """netconvert gives a crosswalk no zOffset, and repeats a controller for each of the junctions that share it."""
    content = re.sub(rb"<object (?![^>]* zOffset=)", b'<object zOffset="0" ', content)
    controller = rb'<controller id="[^"]*">.*?</controller>\s*'
    for text, count in Counter(re.findall(controller, content, re.DOTALL)).items():
        content = content.replace(text, b"", count - 1)
    return content
