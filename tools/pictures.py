"""Makes the pictures in docs/pictures, most from the real window under Xvfb: python -m tools.pictures [RUN_FOLDER...]

Given the bundled policy's run folders, in order, it also draws the model card's curves.
"""

import argparse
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
_FIGURE_VIEWS = ((0, 0, 84), (-70, 0, 112), (0, 0, 108), (0, -13, 80), (-36, 0, 80), (2, 19, 92))  # x, y and width


def _shrink(path: Path) -> None:
    if (image := Image.open(path)).mode != "P":
        image.convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(path, optimize=True)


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
            whole.crop((0, 0, whole.width, whole.height * 3 // 4)).save(path)  # down to the last phase

    _author(retimed_junction, "crossroads", shoot)


def curves(runs: list[Path], path: Path = PICTURES / "curves.png") -> None:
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
            spans = (80 * np.sqrt(table[:, 0] / table[-1, 0])).round()  # shorter at the start, where most happens
            parts = (table[spans == span] for span in np.unique(spans))
            pooled = [np.average(part, axis=0, weights=part[:, 2]) for part in parts]
            steps, rates, _ = np.transpose(pooled)
            axes.plot(steps, rates, linewidth=1.2, color=[part / 255 for part in colour[:3]], label=kind.label)
        axes.set(title=f"{title}, % of episodes", xlabel="million agent-steps", ylim=(0, 100 if name == "goal" else 15))
    figure.axes[0].legend()
    figure.savefig(path, dpi=100)
    _shrink(path)


def figure() -> None:
    import shred_studio as studio

    files = sorted((ROOT / "docs/figure").glob("*.yaml"))
    panels = [(studio.fan_out(file), {"view": view}) for file, view in zip(files, _FIGURE_VIEWS, strict=True)]
    studio.figure(panels, PICTURES / "fan-out.png", size=(600, 460), theme="dark", hide="regions,ego")


def reading() -> None:
    import shred_studio as studio

    futures, view = studio.fan_out(ROOT / "scenarios/school-crossing.yaml"), {"view": (-2, -4, 62)}
    panels = [
        (futures, view | {"title": "Everybody"}),
        (futures, view | {"title": "One cyclist", "select": "riders #2"}),
    ]
    studio.figure(panels, PICTURES / "reading.png", size=(640, 480), hide="regions,goals")


def sweep() -> None:
    import shred_studio as studio

    grid, fixed = {"gap_m": "0:24:13", "slower_kph": "10:50:9"}, {"ego_kph": 60, "sideways_mps": 2, "accel_mps2": 0}
    swept = studio.sweep(ROOT / "scenarios/r157-style-cut-in.yaml", grid, rollouts=8, parameters=fixed)
    studio.plot_sweep(swept, PICTURES / "sweep.png")


def animation() -> None:
    sys.path.insert(0, str(ROOT / "tests"))
    from driver import Driver
    from tools.animation import Recording, paint_fan_out_compare

    with _desktop():
        Path("junction.yaml").write_text("map: builtin:crossroads\nsignal_time_s: 20\ntraffic: {vehicle: 0}\n")
        with Driver("junction.yaml", size=(1440, 860)) as w:
            w.settle()
            paint_fan_out_compare(film := Recording(w, os.environ["DISPLAY"]))
        film.save(PICTURES / "tour.gif")


def main() -> None:
    makers = {
        maker.__name__: maker
        for maker in (figure, reading, sweep, animation, author_and_results, test_tab, train, actions, signals)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=makers, default=list(makers))
    parser.add_argument("runs", nargs="*", type=Path)
    given = parser.parse_args()
    if given.runs:
        curves(given.runs)
    for name in given.only:  # there is one window to a process
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            process.submit(makers[name]).result()
    for path in PICTURES.glob("*.png"):
        _shrink(path)


if __name__ == "__main__":
    main()
