"""Command lines that we print for users to run."""

import os
import re
import shlex
import subprocess
import sys
import zlib
from collections.abc import Sequence

from shred_sim.scenario.model import Scenario
from shred_sim.scenario.sources import open_scenario


def command_line(arguments: Sequence[object]) -> str:
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join(["shred-studio", *map(str, arguments)])


def policy_option(policy: str | None) -> list[str]:
    return [] if policy is None else ["--policy", policy]


def from_here(command: str) -> str:
    """Shorter, to be read: with the paths inside the current folder relative to it."""
    return re.sub(f"(?<=[ '\"]){re.escape(os.path.join(os.getcwd(), ''))}", "", command)


def replay_command(
    scenario: Scenario, seconds: float, policy: str | None, *, rollouts: int = 1, options: Sequence[object] = ()
) -> str:
    """Plays the scenario's first rollouts into a video. It must differ from its file by options alone."""
    source = str(scenario.file or scenario.map.source)
    stored, ref = open_scenario(source), scenario.map
    differing = {
        "--scene": [ref.index] * (ref.index != stored.map.index),
        "--tracks": ref.tracks * (ref.tracks != stored.map.tracks),
        "--window": _listed(ref.window_s, stored.map.window_s),
        "--crop": _listed(ref.crop, stored.map.crop),
        "--driving-side": [ref.driving_side] * (ref.driving_side != stored.map.driving_side),
        "--start": [scenario.start] * (scenario.start != stored.start),
        "--goals": [scenario.goals] * (scenario.goals != stored.goals),
        "--agents": _listed(scenario.traffic, stored.traffic),
    }
    words = [word for option, values in differing.items() for value in values for word in (option, value)]
    words += policy_option(policy) + _device_option()
    words += ["--traffic-only"] * (_is_authored(stored) and not _is_authored(scenario))
    words += ["--seed", scenario.seed, "--rollouts", rollouts, "--seconds", f"{seconds:g}", *options]
    mark = zlib.crc32(os.fsencode(command_line([source, *words])))  # so that no two commands write one file
    return command_line(["rollout", source, *words, "-o", f"replay-{scenario.seed}-{mark:08x}.mp4"])


def _device_option() -> list[str]:
    """Devices round differently, and for a replay `auto` might choose another."""
    from shred_sim.engine import runtime

    backend = runtime.start()
    return ["--device", backend.name] if backend.name != "cpu" or runtime.has_card() else []


def _is_authored(scenario: Scenario) -> bool:
    return bool(scenario.members) or scenario.keep_populated


def _listed(numbers: Sequence[float] | None, stored: Sequence[float] | None) -> list[str]:
    return [] if numbers is None or numbers == stored else [",".join(map(str, numbers))]
