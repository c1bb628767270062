"""A set-up of `eval traffic` as a strip of frames, with the scenario that plays it again."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from shred_sim.files import replacing
from shred_sim.scenario.overlay import scene_of
from shred_sim.scenario.writer import save_scenario
from shred_sim.scene.model import DT_S
from shred_studio.render.picture import Painter, Picture
from shred_studio.render.theme import THEMES
from shred_studio.render.view import View

if TYPE_CHECKING:
    from shred_learn.evaluation.traffic.setups import Played

_COLUMNS, _ROWS, _GAP_PX = 3, 3, 4
_FEW_AGENTS = 4
_CLOSE_PX, _WHOLE_MAP_PX = (640, 360), (800, 800)


def save_strip(folder: Path, played: "Played") -> None:
    """NAME.png and NAME.yaml. A few agents are shown in all rollouts at once, and many in the slowest."""
    scenario, r, framing = played.scenario, played.rollouts, played.framing
    scene = scene_of(scenario)
    if framing.width_m:
        view = View(0.0, 0.0, _CLOSE_PX[0] / framing.width_m, *_CLOSE_PX)
    else:
        view = View.fitting(scene.map.bounds, *_WHOLE_MAP_PX)
    picture = Picture(
        view, scenario, r, hidden=frozenset({"lane centres", "key"}), follow=0 if framing.follows else None
    )
    title, painter = f"{scenario.name} · {r.policy}", Painter(scene)
    if len(r.type) > _FEW_AGENTS:
        slowest = int(np.abs(r.speed).sum(axis=(1, 2)).argmin())
        picture = replace(picture, rollout=slowest, hidden=picture.hidden | {"rollouts"})
        title += f" · rollout {slowest}, the slowest"
    across, down = view.width + _GAP_PX, view.height + _GAP_PX
    sheet = Image.new("RGB", (_COLUMNS * across - _GAP_PX, _ROWS * down - _GAP_PX), THEMES[picture.theme].panel)
    for k, step in enumerate(np.linspace(0, r.steps, _COLUMNS * _ROWS).round().astype(int).tolist()):
        frame = painter.image(replace(picture, title=f"{title} · {step * DT_S:.1f} s"), step)
        sheet.paste(frame, (k % _COLUMNS * across, k // _COLUMNS * down))
    stem = scenario.name.replace(" ", "-")
    with replacing(folder / f"{stem}.png") as draft:
        sheet.save(draft, "PNG")
    save_scenario(scenario, folder / f"{stem}.yaml")
