"""The real window under Xvfb and software GL, at 1280×720: `python benchmarks/window.py SCENE`."""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))


def main(source: str, folder: Path) -> None:
    began = time.perf_counter()
    from driver import Driver

    with Driver(source) as w:
        s = w.session
        w.until(lambda: s.results.rollouts is not None)
        print(f"first agents on screen {time.perf_counter() - began:.1f} s after the start")
        w.until(lambda: s.dispatcher.current)
        print(f"first fan-out on screen {time.perf_counter() - began:.1f} s after the start")
        w.settle()

        def report(name: str, work: Callable[[], object]) -> None:
            w.frame_times.clear()
            work()
            print(
                f"{name:24}{1 / np.mean(w.frame_times):5.1f} frames/s, longest frame "
                f"{1000 * max(w.frame_times):4.0f} ms"
            )

        def stroke(button: int) -> None:
            w.send("mousemove", 400, 200)
            w.send("mousedown", button)
            for k in range(60):
                w.send("mousemove", 400 + 6 * k, round(300 - 100 * np.cos(k / 9)), frames=1)
            w.send("mouseup", button)

        def edit() -> None:
            w.send("key", "ctrl+z", frames=0)
            started = time.perf_counter()
            w.until(lambda: not s.dispatcher.current, 5, frames_after=0)
            w.until(lambda: s.dispatcher.current, frames_after=1)
            print(f"fan-out on screen {time.perf_counter() - started:.2f} s after an edit")

        report("panning", lambda: stroke(3))
        w.key("f")
        w.key("space")
        report("playback", lambda: w.frames(120))
        for key in ("space", "b", "2"):
            w.key(key)
        report("painting", lambda: stroke(1))
        w.settle()
        report("during a fan-out", edit)
        w.app.training.folder, w.app.training.minutes = str(folder / "run"), 0.5
        w.click("tab Train")
        w.click("Start training")
        w.key("space")
        report("playback while training", lambda: w.until(lambda: not w.app.training.run.running))


if __name__ == "__main__":
    from driver import virtual_display

    with virtual_display() as display, tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"DISPLAY": display, "SHRED_STUDIO_HOME": scratch, "LIBGL_ALWAYS_SOFTWARE": "1"}
        main(sys.argv[1], Path(scratch))
