"""Runs in the peer's environment, in an empty folder: prints its agent-steps per CPU-second. See peer.py."""

import sys
import time
from pathlib import Path

import numpy as np

agents, seconds, *scenes = sys.argv[1:]
maps = Path("resources/gpudrive/binaries")
maps.mkdir(parents=True, exist_ok=True)  # before the import, which would link its own folder here

from pufferlib.ocean.gpudrive.gpudrive import GPUDrive, load_map  # noqa: E402

for number, scene in enumerate(scenes):
    load_map(scene, str(maps / f"map_{number:03d}.bin"))
world = GPUDrive(num_agents=int(agents), num_maps=len(scenes), resample_frequency=0, spawn_immunity_timer=50)
world.reset()
episode = np.random.default_rng(0).integers((7, 13), size=(91, world.num_agents, 2))
for actions in episode:
    world.step(actions)
steps, started = 0, time.process_time()
while time.process_time() - started < float(seconds):
    for actions in episode:
        world.step(actions)
    steps += episode.shape[0] * episode.shape[1]
print(steps / (time.process_time() - started))
