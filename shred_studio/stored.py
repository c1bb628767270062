"""Rollouts from files, and the pictures that notebooks show."""

import io
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from shred_sim.errors import InputError
from shred_sim.outputs import Inputs
from shred_sim.rollout_files import read_rollouts, save_npz
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.overlay import scene_of
from shred_sim.scenario.reader import parse_scenario
from shred_sim.scenario.sources import as_scenario
from shred_studio.api import as_rollouts, given_path, played_on, warn_of
from shred_studio.drawing_api import draw

_NOTEBOOK_SIZE = (800, 600)


def save_rollouts(rollouts: Rollouts, path: str | Path) -> None:
    """As the .npz that `shred-studio rollout` writes."""
    rollouts, path = as_rollouts(rollouts), given_path(path)
    if path.suffix.lower() != ".npz":
        raise InputError(f"{path}: end the name with .npz")
    Inputs(rollouts.scenario.input_files() if rollouts.scenario else ()).check_output(path)
    save_npz(rollouts, path)


def load_rollouts(path: str | Path, scenario: Scenario | str | Path | None = None) -> Rollouts:
    """From an .npz. Their `scenario` is the given one, or else the stored one if its scene can still be found."""
    path = given_path(path)
    if scenario is not None:
        return _with_scenario(read_rollouts(path), as_scenario(scenario))
    if (rollouts := stored_rollouts(path)).scenario is None:
        warn_of([f"{path}: the scene that it was played on was not found; give its scenario too"], stacklevel=3)
    return rollouts


def stored_rollouts(path: Path) -> Rollouts:
    """With their scenario, if its scene can still be found."""
    rollouts = read_rollouts(path)
    for folder in (Path.cwd(), *path.absolute().parents):  # its paths start from wherever it was played
        with suppress(InputError, OSError):
            return _with_scenario(rollouts, parse_scenario(rollouts.scenario_yaml.encode(), folder))
    return rollouts


def _with_scenario(rollouts: Rollouts, scenario: Scenario) -> Rollouts:
    return replace(played_on(rollouts, scene_of(scenario)), scenario=scenario)


def notebook_picture(shown: Scenario | Rollouts) -> bytes | None:
    """A PNG. None if the scene is not to be had, so that the notebook shows the text."""
    scenario, rollouts = (shown.scenario, shown) if isinstance(shown, Rollouts) else (shown, None)
    if scenario is None:
        return None
    try:
        image, png = draw(scenario, rollouts, size=_NOTEBOOK_SIZE), io.BytesIO()
    except InputError as error:
        warn_of([f"it cannot be drawn: {error}"], stacklevel=1)
        return None
    image.save(png, "PNG")
    return png.getvalue()
