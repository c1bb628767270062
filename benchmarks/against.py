"""This tree's speed against a commit's, in turns on one core: python benchmarks/against.py COMMIT"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

ROOT, ROUNDS = Path(__file__).parents[1], 3
_PACKAGES = {
    "shred_sim": "sim/shred_sim",
    "shred_learn": "learn/shred_learn",
    "shred_studio": "shred_studio",
    "shred_assets": "assets",
    "shred_scenarios": "scenarios",
}
# It may use only what every version has.
_MEASURE = """
import json
from shred_learn import speed
from shred_learn.training.config import preset
from shred_sim.scenario.sources import open_scenario
from shred_sim.scene.formats import read_scene

maps = [f"builtin:{name}" for name in ("crossroads", "boulevard", "roundabout", "residential")]
scenes, figures = [read_scene(name) for name in maps], {}
for name in ("laptop", "paper"):
    env = speed.spawned_simulator(scenes, preset(name).sim, 64)
    figures[f"{name} simulator, agent-steps/s"] = speed.simulator_speed(env, 2).agent_steps_per_cpu_s
figures["warm fan-outs a minute"] = 60 / speed.fan_out_seconds()
training = speed.training_speed(preset("laptop"), [open_scenario(name) for name in maps], "cpu", 1, 8)
print(json.dumps(figures | {"training, agent-steps/s": training.agent_steps_per_s}))
"""


def measure(tree: Path) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as links:
        for name, folder in _PACKAGES.items():
            Path(links, name).symlink_to(tree / folder)
        environment = os.environ | {"PYTHONPATH": links}
        return dict(json.loads(subprocess.check_output([sys.executable, "-c", _MEASURE], cwd=links, env=environment)))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "tree.tar")
        subprocess.run(["git", "archive", "-o", archive, sys.argv[1]], cwd=ROOT, check=True)
        with tarfile.open(archive) as packed:
            packed.extractall(folder, filter="data")
        rounds = [(measure(Path(folder)), measure(ROOT)) for _ in range(ROUNDS)]
    for name in rounds[0][0]:
        then, now = np.median([[figures[name] for figures in pair] for pair in rounds], axis=0)
        print(f"{name:34}{then:10,.0f}{now:10,.0f}{now / then:7.2f}×")


if __name__ == "__main__":
    main()
