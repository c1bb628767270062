"""A set-up of `eval traffic` as a strip of frames, with the scenario that plays it again."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from shred_sim.scenario.overlay import scene_of
from shred_sim.scenario.writer import save_scenario
from shred_sim.scene.model import DT_S
from shred_studio.export.composing import Subject, single_page
from shred_studio.export.media import save_still
from shred_studio.export.picture_options import WHOLE_MAP, PictureOptions
from shred_studio.render.picture import Painter

if TYPE_CHECKING:
    from shred_learn.evaluation.traffic.setups import Played

_COLUMNS, _FRAMES = 3, 9
_FEW_AGENTS = 4
_CLOSE_PX, _WHOLE_MAP_PX = (1920, 1280), (2400, 2600)


def save_strip(folder: Path, played: "Played") -> None:
    """NAME.png and NAME.yaml. A few agents are shown in all rollouts at once, and many in the slowest."""
    scenario, r, framing = played.scenario, played.rollouts, played.framing
    options = PictureOptions(
        size=_CLOSE_PX if framing.width_m else _WHOLE_MAP_PX,
        at=tuple((np.linspace(0, r.steps, _FRAMES).round() * DT_S).tolist()),
        columns=_COLUMNS,
        view=(0.0, 0.0, framing.width_m) if framing.width_m else WHOLE_MAP,
        follow=r.source_id[0] if framing.follows else None,
        caption=f"{scenario.name} · {r.policy}",
    )
    if len(r.type) > _FEW_AGENTS:
        slowest = int(np.abs(r.speed).sum(axis=(1, 2)).argmin())
        caption = f"{options.caption} · rollout {slowest}, the slowest"
        options = replace(options, pick=slowest, hide=frozenset({"rollouts"}), caption=caption)
    stem = scenario.name.replace(" ", "-")
    save_still(single_page(Subject.of(Painter(scene_of(scenario)), scenario, r, options)), folder / f"{stem}.png")
    save_scenario(scenario, folder / f"{stem}.yaml")
