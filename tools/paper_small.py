"""Makes a run the `paper-small` policy that comes with the package, and draws its curves:
python -m tools.paper_small RUN_FOLDER

What is kept in assets/paper-small is itself a run folder, so a copy of it can be resumed.
"""

import json
import math
import shutil
import sys
from pathlib import Path

from shred_learn.policy.card import PAPER_SMALL
from shred_learn.training.run_folder import RunFolder
from tools.pictures import PICTURES, ROOT, curves

_MOST_LINES = 150  # of metrics in a whole run; they lie closer together at its start


def keep(run: RunFolder, kept: RunFolder) -> None:
    lines = {int(_MOST_LINES * math.sqrt(line["progress"])): line for line in run.read_metrics()}
    kept.path.mkdir(exist_ok=True)
    for file in (run.policy, run.config, run.state):
        shutil.copyfile(file, kept.path / file.name)
    kept.metrics.write_text("".join(json.dumps(line) + "\n" for line in lines.values()), "utf-8")


if __name__ == "__main__":
    keep(RunFolder(Path(sys.argv[1])), RunFolder(ROOT / "assets" / PAPER_SMALL))
    curves([Path(sys.argv[1])], PICTURES / f"{PAPER_SMALL}.png")
