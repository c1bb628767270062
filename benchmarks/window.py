"""The real window under Xvfb and software GL, at 1280×720: `python benchmarks/window.py SCENE [--training]`.

Frames are drawn as fast as they can be, but at the window's own pace when it is untouched and after an edit.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

_IDLE_S, _SETTLING_S, _PLAYBACK_S = 6.0, 2.0, 3.0
_STROKE_POINTS, _EDITS = 90, 5


def cpu_s(*, with_worker: bool = False) -> float:
    """Of the window with its GL threads, and of the X server."""
    others = [child for child in psutil.Process().children() if with_worker or child.name() == "Xvfb"]
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in others)


def report(w: Any, name: str, work: Callable[[], object]) -> None:
    w.frame_times.clear()
    began = cpu_s()
    work()
    times_s = w.frame_times
    print(
        f"{name:26}{1 / np.mean(times_s):4.0f} frames/s, 95% within {1000 * np.percentile(times_s, 95):3.0f} ms, "
        f"longest {1000 * max(times_s):3.0f} ms, {1000 * (cpu_s() - began) / len(times_s):3.0f} CPU-ms a frame"
    )


def run_until(w: Any, condition: Callable[[], object]) -> None:
    """At the window's own pace."""
    w.frames(1)
    while not condition():
        assert not w.session.notices.error, w.session.notices.error
        w.app.rest()
        w.frames(1)


def after(seconds: float) -> Callable[[], bool]:
    end = time.perf_counter() + seconds
    return lambda: time.perf_counter() > end


def idle(w: Any) -> None:
    run_until(w, after(_SETTLING_S))
    began, began_cpu_s = time.perf_counter(), cpu_s(with_worker=True)
    run_until(w, after(_IDLE_S))
    share = (cpu_s(with_worker=True) - began_cpu_s) / (time.perf_counter() - began)
    print(f"{'untouched':26}{share:.1%} of a core, with the worker and the X server")


def stroke(w: Any, name: str, button: int) -> None:
    view, shares = w.session.camera.view, np.linspace(0, 1, _STROKE_POINTS)
    inside = np.stack([0.25 + 0.5 * shares, 0.5 - 0.2 * np.cos(7 * shares)], axis=1) * (view.width, view.height)
    first, *others = (inside + w.map_corner()).round().astype(int)
    w.send("mousemove", *first)
    w.send("mousedown", button)
    report(w, name, lambda: [w.send("mousemove", *point, frames=1) for point in others])
    w.send("mouseup", button)


def play(w: Any, name: str, done: Callable[[], object]) -> None:
    def frames() -> None:
        while not done():
            w.frames(1)

    w.session.playback.scrub(0.0)
    w.key("space")
    report(w, name, frames)
    w.key("space")


def edit(w: Any, keys: str) -> float:
    """Seconds from the keys to the frame that shows the new rollouts."""
    s, old = w.session, w.session.results.fan
    w.send("key", "--delay", 0, keys, frames=0)
    began = time.perf_counter()
    run_until(w, lambda: s.results.fan is not old and s.dispatcher.current)
    seconds = time.perf_counter() - began
    w.settle()
    return seconds


def main(source: str, folder: Path, training: bool) -> None:
    began = time.perf_counter()
    from driver import Driver

    with Driver(source) as w:
        s = w.session
        run_until(w, lambda: s.results.rollouts is not None)
        print(f"first agents on screen {time.perf_counter() - began:.1f} s after the start")
        run_until(w, lambda: s.dispatcher.current)
        print(f"first fan-out on screen {time.perf_counter() - began:.1f} s after the start")
        w.settle()
        idle(w)
        stroke(w, "panning", 3)
        w.key("f")
        play(w, "playback", after(_PLAYBACK_S))
        w.key("ctrl+p")
        play(w, "playback side by side", after(_PLAYBACK_S))
        for key in ("ctrl+p", "b", "2"):
            w.key(key)
        stroke(w, "painting", 1)
        w.settle()
        waits_s = [edit(w, "ctrl+y" if k % 2 else "ctrl+z") for k in range(_EDITS)]
        print(f"rollouts on screen {np.median(waits_s):.2f} s after an edit ({min(waits_s):.2f} to {max(waits_s):.2f})")
        if training:
            form = w.app.training
            form.folder, form.minutes = str(folder / "run"), 0.5
            form.start()
            play(w, "playback while training", lambda: not form.running)


if __name__ == "__main__":
    from driver import virtual_display

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene")
    parser.add_argument("--training", action="store_true", help="then play while a run trains for 30 s")
    arguments = parser.parse_args()
    with virtual_display() as display, tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"DISPLAY": display, "SHRED_STUDIO_HOME": scratch, "LIBGL_ALWAYS_SOFTWARE": "1"}
        main(arguments.scene, Path(scratch), arguments.training)
