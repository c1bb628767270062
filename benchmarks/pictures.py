"""CPU time to write pictures and videos of a fan-out, with ffmpeg's: `python benchmarks/pictures.py SCENE`."""

import os
import sys
import tempfile
from pathlib import Path

import shred_studio as shred

FILES = {"still.png": 30, "still.svg": 30, "still.pdf": 30, "30.mp4": 30, "60.mp4": 60, "30.gif": 30}  # frames a second


def cpu_s() -> float:
    return sum(os.times()[:4])


def main(source: str) -> None:
    scenario = shred.load(source)
    futures = shred.fan_out(scenario)
    with tempfile.TemporaryDirectory() as folder:
        for name, fps in FILES.items():
            path, started = Path(folder, name), cpu_s()
            shred.draw(scenario, futures, path, fps=fps)
            print(f"{name:10} {cpu_s() - started:5.1f} CPU-s {path.stat().st_size / 1e6:5.1f} MB")


if __name__ == "__main__":
    main(sys.argv[1])
