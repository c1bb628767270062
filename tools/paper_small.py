"""Trains the `paper-small` policy that comes with the package: python -m tools.paper_small RUN_FOLDER [--threads N]

The run goes on until it has had its core-hours, or is stopped. Then it becomes the package's, and its curves are drawn.
What is kept in assets/paper-small is itself a run folder, so a copy of it can be resumed.
"""

import argparse
import json
import math
import shutil
import time
from pathlib import Path

from msgspec.structs import replace

from shred_learn.policy.card import PAPER_SMALL, read_card
from shred_learn.training.config import preset
from shred_learn.training.run import train
from shred_learn.training.run_folder import RunFolder
from tools.pictures import PICTURES, ROOT, curves

CORE_HOURS = 6
_MOST_LINES = 150  # of metrics in a whole run; they lie closer together at its start


def keep(run: RunFolder, kept: RunFolder) -> None:
    lines = {int(_MOST_LINES * math.sqrt(line["progress"])): line for line in run.read_metrics()}
    kept.path.mkdir(exist_ok=True)
    for file in (run.policy, run.config, run.state):
        shutil.copyfile(file, kept.path / file.name)
    kept.metrics.write_text("".join(json.dumps(line) + "\n" for line in lines.values()), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--threads", type=int, default=1, help="processes, one core each")
    given = parser.parse_args()

    def core_seconds() -> float:
        """The processes work in step, so the first one's time stands for each."""
        return float(given.threads * time.process_time())

    run = RunFolder(given.run)
    config = run.read_config() if run.config.exists() else preset(PAPER_SMALL)
    if config.preset != PAPER_SMALL:
        parser.error(f"{run.path} is a run of the preset {config.preset}")
    config = replace(config, steps=None, minutes=60.0 * CORE_HOURS)
    result = train(config, run.path, resume=True, device="cpu", threads=given.threads, clock=core_seconds)
    print(result.summary())
    kept = RunFolder(ROOT / "assets" / PAPER_SMALL)
    if result.progress < 1 and result.seconds < read_card(kept.policy).seconds:
        raise SystemExit(f"{kept.path} has trained for longer, and stays")
    keep(run, kept)
    curves([run.path], PICTURES / f"{PAPER_SMALL}.png")


if __name__ == "__main__":
    main()
