"""What can stand wherever a policy can: the scripted baselines, and a user's planner."""

import re
from pathlib import Path

from shred_learn.policy.card import policy_path
from shred_sim.scenario.model import Controller

BASELINES = {
    "stationary": Controller.STILL,
    "constant-velocity": Controller.CONSTANT_VELOCITY,
    "log": Controller.LOG,
    "idm": Controller.IDM,
}


def names_planner(name: object) -> bool:
    """Whether a policy's name has the form `module:callable`."""
    return isinstance(name, str) and re.fullmatch(r"[\w.]{2,}:[\w.]+", name) is not None and not Path(name).exists()


def policy_files(name: str | None) -> list[Path]:
    """The file that a policy's name stands for, if any."""
    return [] if name is None or name in BASELINES or names_planner(name) else [policy_path(name)]
