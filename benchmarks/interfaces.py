"""Times every command and Python call, on a small input and a large one:
python benchmarks/interfaces.py LARGE_MAP FOLDER_OF_WAYMO_SCENES [--only WORD ...]

A command is timed as a whole process, with the kernels cached. A call is timed in a process that has made it before on
the small input, so the large one includes whatever has to be read or compiled for it alone. `open` is in window.py.
"""

import argparse
import io
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

import shred_studio as shred
from shred_sim.engine.observations.planner import Observation

EXAMPLES = Path(__file__).resolve().parents[1] / "scenarios"
CUT_IN = EXAMPLES / "r157-style-cut-in.yaml"
_TINY, _BUSY = "builtin:crossroads --rollouts 1 --seconds 1", "{map} --agents 200,80,20 --seconds 20"

COMMANDS = {
    "--help": ("", None),
    "schema": ("", None),
    "sample": ("", None),
    "doctor": ("", None),
    "bench": ("builtin:crossroads --seconds 1 --threads 1", None),
    "info": ("builtin:crossroads", "{map}"),
    "info -o map.png": ("builtin:crossroads", "{map}"),
    "convert -o converted.yaml --overwrite": ("builtin:crossroads", "{map}"),
    **{f"rollout -o out.{kind}": (_TINY, _BUSY) for kind in ("npz", "csv", "png", "pdf", "svg", "mp4", "gif", "xosc")},
    "figure -o figure.png": (_TINY, "{map} {scene} {examples}/rush-hour.yaml {examples}/car-park.yaml"),
    "check": ("{cut_in} --rollouts 1", "{examples}"),
    "sweep": ("{cut_in} --grid gap_m=20,30 --rollouts 1", "{cut_in} --grid gap_m --grid ego_kph"),
    "search": ("{cut_in} --budget 10", "{cut_in} --budget 1000"),
    "train -o run --overwrite": ("builtin:crossroads --steps 1", "--steps 2e6"),
    "eval drive": ("builtin:crossroads --starts 1", "{scenes} --starts 8"),
    "eval traffic": ("--only roundabout --repeats 1", ""),
    "eval wosac": ("{scene}", "{scenes}"),
    "eval interplan": ("--cases 80", "--cases 335"),
    "eval crowd": ("--density 0.01 --rollouts 2", ""),
    "eval compare bundled idm": ("--on builtin:crossroads --starts 1", "--on {scenes} --starts 2"),
}


@dataclass
class Inputs:
    map: str
    scenes: list[Path]  # with logs
    suite: Path  # scenarios with checks
    traffic: tuple[int, int, int]
    rollouts: int
    seconds: float
    points: int  # on each axis of a sweep
    worlds: int

    @cached_property
    def scenario(self) -> shred.Scenario:
        with_ego = shred.add_agent(shred.load(self.map), name="ego", type="vehicle", position=self.place)
        return replace(with_ego, traffic=self.traffic, ego="ego")

    @cached_property
    def futures(self) -> shred.Rollouts:
        return self.fan_out()

    @cached_property
    def stored(self) -> Path:
        shred.save_rollouts(self.futures, path := Path(f"stored-{self.rollouts}.npz"))
        return path

    @cached_property
    def logged(self) -> shred.Rollouts:
        return shred.fan_out(self.scenes[0], rollouts=self.rollouts)

    @cached_property
    def place(self) -> tuple[float, float]:
        """In a lane."""
        start = shred.fan_out(self.map, rollouts=1, seconds=0)
        return tuple(start.position[0, 0, 0, :2].tolist())

    @property
    def square(self) -> list[list[float]]:
        return (np.add(self.place, [(-5, -5), (5, -5), (5, 5), (-5, 5)])).tolist()

    @cached_property
    def swept(self) -> Any:
        return self.sweep()

    @cached_property
    def searched(self) -> Any:
        return self.search()

    def fan_out(self, policy: Any = None) -> shred.Rollouts:
        return shred.fan_out(self.scenario, policy, self.rollouts, self.seconds)

    def sweep(self) -> Any:
        grid = {"gap_m": f"10:60:{self.points}", "ego_kph": f"20:60:{self.points}"}
        return shred.sweep(CUT_IN, grid, rollouts=self.rollouts)

    def search(self) -> Any:
        return shred.search(CUT_IN, budget=10 * self.points**2)


def coast(seen: Observation) -> tuple[float, float]:
    return 0.0, 0.0


def hundred_steps(env: Any, action: Callable[[], Any], has_ended: Callable[[Any], bool]) -> None:
    env.reset(seed=0)
    for _ in range(100):
        if has_ended(env.step(action())):
            env.reset()
    env.close()


def drive(given: Inputs) -> None:
    hundred_steps(shred.DrivingEnv(given.scenario), lambda: (0.0, 0.0), lambda result: any(result[2:4]))


def drive_many(given: Inputs) -> None:
    env = shred.DrivingVectorEnv(given.scenario, given.worlds)
    hundred_steps(env, lambda: np.zeros((given.worlds, 2)), lambda _: False)


def drive_together(given: Inputs) -> None:
    env = shred.TrafficEnv(given.scenario, controlled="ego")
    hundred_steps(env, lambda: dict.fromkeys(env.agents, (0.0, 0.0)), lambda _: not env.agents)


# Each prepares what its call needs, and gives the call.
CALLS: dict[str, Callable[[Inputs], Callable[[], object]]] = {
    "load": lambda g: partial(shred.load, g.map),
    "check_map": lambda g: partial(shred.check_map, g.scenario),
    "fan_out": lambda g: g.fan_out,
    "fan_out, with a planner": lambda g: partial(g.fan_out, coast),
    "add_agent": lambda g: partial(shred.add_agent, g.scenario, name="car", type="vehicle", position=g.place),
    "add_region": lambda g: partial(
        shred.add_region, g.scenario, name="cars", type="vehicle", count=2, polygon=g.square
    ),
    "add_flow": lambda g: partial(
        shred.add_flow, g.scenario, name="cars", per_hour=300, type="vehicle", **{"from": g.place}
    ),
    "set_range": lambda g: partial(shred.set_range, g.scenario, "pedestrian", "speed_limit_mps", 1.4, 1.8),
    "set_parameter": lambda g: partial(shred.set_parameter, g.scenario, "gap_m", 5, 10),
    "edit_map": lambda g: partial(shred.edit_map, g.scenario, close=g.square),
    "set_signal": lambda g: partial(shred.set_signal, g.scenario, at=g.place, programme="green"),
    "branch": lambda g: partial(shred.branch, g.scenario, g.futures, g.seconds / 2),
    "save": lambda g: partial(shred.save, g.scenario, "saved.yaml"),
    "save_rollouts": lambda g: partial(shred.save_rollouts, g.futures, "saved.npz"),
    "load_rollouts": lambda g: partial(shred.load_rollouts, g.stored),
    "draw": lambda g: partial(shred.draw, g.scenario, g.futures, "drawn.png"),
    "figure": lambda g: partial(shred.figure, [g.futures, g.logged], "figure.png"),
    "score": lambda g: partial(shred.score, g.scenario, g.futures),
    "safety": lambda g: partial(shred.safety, g.scenario, g.futures),
    "manoeuvres": lambda g: partial(shred.manoeuvres, g.futures),
    "check": lambda g: partial(shred.check, g.suite, rollouts=g.rollouts),
    "compare": lambda g: partial(shred.compare, g.scenario, "bundled", "idm", g.rollouts, g.seconds),
    "sweep": lambda g: g.sweep,
    "plot_sweep": lambda g: partial(shred.plot_sweep, g.swept, "swept.png"),
    "search": lambda g: g.search,
    "save_failures": lambda g: partial(shred.save_failures, g.searched, "failures", overwrite=True),
    "score_wosac": lambda g: partial(shred.score_wosac, g.scenes),
    "score_traffic": lambda g: partial(shred.score_traffic, only="logs", scenes=g.scenes),
    "train": lambda g: partial(shred.train, g.scenario, output="run", steps=1e4 * g.worlds, overwrite=True, threads=1),
    "DrivingEnv, 100 steps": lambda g: partial(drive, g),
    "DrivingVectorEnv, 100 steps": lambda g: partial(drive_many, g),
    "TrafficEnv, 100 steps": lambda g: partial(drive_together, g),
}


def timed(work: Callable[[], object]) -> str:
    """Seconds on the clock, and in brackets those of all cores."""
    started, used = time.perf_counter(), sum(os.times()[:4])
    work()
    return f"{time.perf_counter() - started:.2f} ({sum(os.times()[:4]) - used:.2f})"


def run(*words: str) -> None:
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True)
    fails_checks = "check" in words and done.returncode == 1  # a verdict, and no error
    if done.returncode and not fails_checks:
        raise SystemExit(f"{shlex.join(words)}\n{done.stderr}")


def time_command(name: str, places: dict[str, object]) -> list[str]:
    def command(rest: str) -> Callable[[], None]:
        return partial(run, "-m", "shred_studio", *(word.format(**places) for word in f"{name} {rest}".split()))

    small, large = COMMANDS[name]
    command(small)()
    return [timed(command(small)), "" if large is None else timed(command(large))]


def time_call(name: str, small: Inputs, large: Inputs) -> list[str]:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        CALLS[name](small)()
        return [timed(CALLS[name](given)) for given in (small, large)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("map", type=Path)
    parser.add_argument("scenes", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="rows whose names hold one of these words")
    given = parser.parse_args()
    town, folder = given.map.resolve(), given.scenes.resolve()
    scenes = sorted(folder.iterdir())
    places = {"map": town, "scenes": folder, "scene": scenes[0], "examples": EXAMPLES, "cut_in": CUT_IN}
    small = Inputs("builtin:crossroads", scenes[:1], CUT_IN, (20, 8, 4), rollouts=1, seconds=1, points=2, worlds=1)
    large = Inputs(str(town), scenes, EXAMPLES, (200, 80, 20), rollouts=32, seconds=20, points=10, worlds=64)
    rows = {"python -c 'import torch, taichi'": lambda: [timed(partial(run, "-c", "import torch, taichi")), ""]}
    rows |= {f"shred-studio {name}": partial(time_command, name, places) for name in COMMANDS}
    rows |= {f"shred.{name}": partial(time_call, name, small, large) for name in CALLS}
    print("| Seconds (CPU-seconds) | Small | Large |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name, measure in rows.items():
            if any(word in name for word in given.only):
                print(f"| `{name}` | {' | '.join(measure())} |", flush=True)


if __name__ == "__main__":
    main()
