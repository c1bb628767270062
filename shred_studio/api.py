"""The everyday Python functions. Scenarios are frozen: each edit returns a new one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from shred_sim.rollouts import Rollouts
from shred_sim.scenario.document import Value, word
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.parameters import Range, parameter
from shred_sim.scenario.reader import TYPES, read_agent, read_region
from shred_sim.scenario.sources import absolute, open_scenario
from shred_sim.scenario.writer import save_scenario
from shred_sim.scene.formats import read_scene
from shred_studio.editor import edits
from shred_studio.export.outputs import write
from shred_studio.render.picture import Painter, Picture, action_view


def load(
    source: str | Path,
    scene: int | None = None,
    *,
    tracks: Sequence[str | Path] = (),
    window_s: tuple[float, float] | None = None,
    crop: tuple[float, float, float, float] | None = None,
) -> Scenario:
    """A scenario YAML, a scene file or `builtin:NAME`."""
    scenario = open_scenario(source, scene)
    given: dict[str, Any] = {"tracks": tuple(map(absolute, tracks)), "window_s": window_s, "crop": crop}
    ref = replace(scenario.map, **{name: value for name, value in given.items() if value})
    read_scene(ref)  # so that a bad file is reported here
    return replace(scenario, map=ref)


def save(scenario: Scenario, path: str | Path) -> None:
    """As YAML. Saving over a scenario keeps its comments."""
    save_scenario(scenario, Path(path))


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) or np.ndim(value) > 0 else value


def add_agent(scenario: Scenario, **keys: Any) -> Scenario:
    """With the keys that an agent has in YAML. One of the same name is replaced."""
    return edits.put(scenario, read_agent(Value(_plain(keys), line=0), len(scenario.agents) + 1))


def add_region(scenario: Scenario, **keys: Any) -> Scenario:
    """With the keys that a region has in YAML. One of the same name is replaced."""
    return edits.put(scenario, read_region(Value(_plain(keys), line=0), len(scenario.regions) + 1))


def set_range(scenario: Scenario, owner: str, name: str, low: float, high: float | None = None) -> Scenario:
    """`owner` is the name of a region or agent, or a type."""
    found = edits.find(scenario, owner) or Value(word(owner), line=0).choice(TYPES, "region, agent or type")
    return edits.set_range(scenario, found, name, parameter(name).check(Range(low, low if high is None else high)))


def draw(
    scenario: Scenario,
    rollouts: Rollouts | None = None,
    path: str | Path | None = None,
    *,
    size: tuple[int, int] = (1280, 960),
    theme: str = "dark",
) -> Image.Image:
    """The picture. With a path, also writes any format that `shred-studio rollout` does."""
    scene = read_scene(scenario.map)
    painter, picture = Painter(scene), Picture(action_view(scene, rollouts, *size), scenario, rollouts, theme=theme)
    if path is not None:
        write(painter, picture, Path(path))
    return painter.image(picture)


def score(scenario: Scenario, rollouts: Rollouts, edition: int = 2024) -> dict[str, Any]:
    """The driving test's figures by type, the incidents, and after a log start the comparison with the log."""
    from shred_learn.evaluation.drive import count_outcomes, summarise
    from shred_learn.evaluation.incidents import find_incidents
    from shred_learn.evaluation.realism import logged_poses, score_scene

    scene = read_scene(scenario.map)
    figures: dict[str, Any] = dict(summarise([count_outcomes(rollouts, scene.map)])) | {
        "incidents": find_incidents(rollouts)
    }
    log = scene.log
    if log and log.steps > log.current_step + 1 and (rollouts.track >= 0).sum() == len(log.present) > 0:
        figures["realism"] = score_scene(scene, logged_poses(scene, rollouts), edition).figures
    return figures
