"""Makes the pictures in docs/pictures from the real window, under Xvfb: python -m tools.pictures [RUN_FOLDER...]

Given the bundled policy's run folders, in order, it also draws the model card's curves.
"""

import multiprocessing
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

ROOT = Path(__file__).parents[1]
PICTURES = ROOT / "docs/pictures"


def _shrink(path: Path) -> None:
    Image.open(path).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(path, optimize=True)


@contextmanager
def _desktop() -> Iterator[None]:
    """A display, and an empty folder to work in."""
    from driver import virtual_display

    with virtual_display() as display, tempfile.TemporaryDirectory() as home:
        os.environ.update(DISPLAY=display, SHRED_STUDIO_HOME=home)
        os.chdir(home)
        yield


@contextmanager
def _example(name: str) -> Iterator[Any]:
    sys.path.insert(0, str(ROOT / "tests"))
    from driver import Driver

    with _desktop(), Driver(ROOT / f"scenarios/{name}.yaml", size=(1440, 860), as_copy=True) as w:
        w.settle()
        yield w


def author_and_results() -> None:
    with _example("school-crossing") as w:
        w.move("Fan out")
        w.click("list school gate")
        w.screenshot(PICTURES / "author.png")
        w.click((-24, -1.65))
        w.click("tab Results")
        w.session.tables.show("fan-out")
        w.session.playback.scrub(2.5)
        w.until(lambda: w.session.results.sight and w.session.tables.sheet)
        w.screenshot(PICTURES / "results.png")


def test_tab() -> None:
    with _example("r157-style-cut-in") as w:
        w.click("tab Test")
        w.choose("Add a check", "Time to collision")
        w.choose("Over", "gap_m")
        w.choose("And over", "slower_kph")
        w.enter("first axis 1", 9)
        w.enter("At each point 0", 8)
        w.click("Start study")
        w.until(lambda: not w.session.results.running)
        w.click_plot((3, 41))
        w.until(lambda: w.session.results.replay)
        w.session.playback.scrub(w.session.playback.time_s + 1.5)
        w.until(lambda: w.session.results.sight)
        w.move("tab Test")
        w.screenshot(PICTURES / "test.png")


def train() -> None:
    with _example("school-crossing") as w:
        w.key("ctrl+t")
        w.click("tab Train")
        w.click("Start training")
        w.until(lambda: len(w.app.training.run.lines) > 7)
        w.screenshot(PICTURES / "train.png")


def _author(walkthrough: Callable[..., None], map_name: str, shoot: Callable[..., None]) -> None:
    with _desktop():
        path = Path(f"{walkthrough.__name__.replace('_', '-')}.yaml")
        path.write_text(f"map: builtin:{map_name}\ntraffic: {{vehicle: 0}}\n")
        walkthrough(path, shoot)


def actions() -> None:
    sys.path.insert(0, str(ROOT / "tests"))
    from authoring_walkthroughs import cut_in
    from driver import Driver
    from shred_studio.editor.messages import Status

    def shoot(w: Driver, moment: str) -> None:
        if moment == "done":
            w.key("v")
            w.session.playback.scrub(4.2)
            w.session.camera.view = replace(w.session.camera.view, x=290, scale=9)
            w.move("Fan out")
            w.session.notices.status = Status("")
            w.screenshot(PICTURES / "actions.png")

    _author(cut_in, "motorway-merge", shoot)


def signals() -> None:
    sys.path.insert(0, str(ROOT / "tests"))
    from driver import Driver
    from world_walkthroughs import retimed_junction

    def shoot(w: Driver, moment: str) -> None:
        if moment == "done":
            w.move("Fan out")
            w.screenshot(path := PICTURES / "signals.png")
            whole = Image.open(path)
            whole.crop((0, 0, whole.width, 24 + w.session.camera.view.height)).save(path)  # down to the map's edge

    _author(retimed_junction, "crossroads", shoot)


def curves(runs: list[Path]) -> None:
    from matplotlib.figure import Figure

    from shred_learn.training.run_folder import RunFolder
    from shred_sim.scene.model import ROAD_USERS
    from shred_studio.render.theme import THEMES

    lines: list[dict[str, Any]] = []
    for run in runs:
        before = lines[-1]["steps"] if lines else 0
        lines += [line | {"steps": before + line["steps"]} for line in RunFolder(run).read_metrics()]
    figure = Figure((10, 2.8), layout="constrained")
    titles = {"goal": "Reach a goal", "collision": "Collide", "offroad": "Leave the road"}
    for axes, (name, title) in zip(figure.subplots(1, 3), titles.items(), strict=True):
        for kind, colour in zip(ROAD_USERS, THEMES["light"].types, strict=False):
            kept = [(line["steps"] / 1e6, line[kind.label]) for line in lines if line[kind.label]["episodes"]]
            table = np.array([(at, 100 * tally[name], tally["episodes"]) for at, tally in kept])
            pooled = [
                np.average(part, axis=0, weights=part[:, 2]) for part in np.array_split(table, min(80, len(table)))
            ]
            steps, rates, _ = np.transpose(pooled)
            axes.plot(steps, rates, linewidth=1.2, color=[part / 255 for part in colour[:3]], label=kind.label)
        axes.set(title=f"{title}, % of episodes", xlabel="million agent-steps", ylim=(0, 100 if name == "goal" else 15))
    figure.axes[0].legend()
    figure.savefig(PICTURES / "curves.png", dpi=100)


def main() -> None:
    import shred_studio as studio

    if sys.argv[1:]:
        curves([Path(run) for run in sys.argv[1:]])
    scenario = studio.load(ROOT / "scenarios/school-crossing.yaml")
    studio.draw(scenario, studio.fan_out(scenario), PICTURES / "fan-out.png", size=(1280, 640))
    for picture in (author_and_results, test_tab, train, actions, signals):  # there is one window to a process
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            process.submit(picture).result()
    for path in PICTURES.glob("*.png"):
        _shrink(path)


if __name__ == "__main__":
    main()
