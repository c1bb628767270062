"""CPU time of an edit on a large map: `python benchmarks/edit_time.py [KM]`, on a street grid with lights."""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from setup_time import GRIDS

from shred_sim.engine.compile.compiled_map import compile_map
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.overlay import scene_of
from shred_studio.render.picture import Painter, Picture
from shred_studio.render.view import View

GRID = GRIDS["SUMO, pavements, crossings and signals"]


def seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def edits(shift_m: float) -> dict[str, dict[str, Any]]:
    x = 530 + shift_m
    return {
        "closure": {"map_edits": [{"close": [(x, 496), (x + 30, 496), (x + 30, 499.5), (x, 499.5)]}]},
        "stop sign": {"map_edits": [{"stop_sign": (x, 496)}]},
        "signal": {"signals": [{"at": (590, 498), "programme": [("green", 20 + shift_m), ("yellow", 3), ("red", 30)]}]},
    }


def main(km: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        plain = Scenario(map=str(GRID(Path(folder), km)))  # type: ignore[arg-type]
        scene, view = scene_of(plain), View(550, 500, 4, 1280, 720)
        painter = Painter(scene)
        painter.image(Picture(view, plain))
        print(f"{len(scene.map.lanes):,} lanes, compiled unedited in {seconds(lambda: compile_map(scene)):.2f} s")
        for name in edits(0):
            first, second = (replace(plain, **edits(shift_m)[name]) for shift_m in (0, 5))
            shown = [seconds(lambda: painter.image(Picture(view, each))) for each in (first, second)]  # noqa: B023
            compiled = seconds(lambda: compile_map(scene_of(second)))  # noqa: B023
            print(f"{name}: shown after {shown[0]:.2f} s, changed in {shown[1]:.2f} s, compiled in {compiled:.2f} s")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 2.0)
