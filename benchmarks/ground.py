"""How well derived driveways and bays agree with Waymo's own driveways, which are hidden, and with the logs' futures.

python benchmarks/ground.py SCENE...
"""

import argparse
import time
from collections import Counter
from dataclasses import replace

import numpy as np
import shapely

from shred_sim.scene.formats import read_scene
from shred_sim.scene.ground import with_ground
from shred_sim.scene.ground.boxes import areas, boxes_of, standing_cars
from shred_sim.scene.ground.street import areas_in, meets
from shred_sim.scene.model import AgentType, GroundKind, Scene

NEAR_M = 1.0  # a derived driveway that is this near to a mapped one is that one
DRIVING_MPS = 3.0


def as_read(scene: Scene, with_grounds: bool) -> Scene:
    grounds = tuple(ground for ground in scene.map.grounds if with_grounds and not ground.derived)
    bays = tuple(bay for bay in scene.map.parking_bays if not bay.derived)
    return replace(scene, map=replace(scene.map, grounds=grounds, parking_bays=bays))


def driveway_counts(scene: Scene) -> dict[str, int]:
    mapped, derived = (
        areas_in(ground.ring for ground in each.map.grounds if ground.kind == GroundKind.DRIVEWAY)
        for each in (as_read(scene, True), with_ground(as_read(scene, False), kerbs_surveyed=True))
    )
    if not len(mapped):
        return {}
    return {
        "mapped driveways": len(mapped),
        "  found": meets(mapped, shapely.STRtree(derived), NEAR_M).sum(),
        "derived driveways": len(derived),
        "  at a mapped one": meets(derived, shapely.STRtree(mapped), NEAR_M).sum(),
    }


def bay_counts(scene: Scene) -> dict[str, int]:
    log, bays = scene.log, areas(boxes_of([bay for bay in scene.map.parking_bays if bay.derived]))
    if log is None:
        return {}
    driving = (log.type == AgentType.VEHICLE)[:, None] & (np.linalg.norm(log.velocity, axis=-1) > DRIVING_MPS)
    driving[:, : log.current_step + 1] = False
    return {
        "derived bays": len(bays),
        "  with a car in them": meets(bays, shapely.STRtree(shapely.points(standing_cars(log)[0]["xy"]))).sum(),
        "  driven through later": meets(bays, shapely.STRtree(shapely.points(log.position[driving]))).sum(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="+")
    scenes, counts, seconds = [read_scene(source) for source in parser.parse_args().scenes], Counter[str](), 0.0
    for scene in scenes:
        counts.update(driveway_counts(scene) | bay_counts(scene))
        bare, start = as_read(scene, True), time.process_time()
        with_ground(bare, kerbs_surveyed=True)
        seconds += time.process_time() - start
    for name, count in counts.items():
        print(f"{name:24}{count:6}")
    print(f"{1000 * seconds / len(scenes):.0f} CPU-ms a scene")


if __name__ == "__main__":
    main()
