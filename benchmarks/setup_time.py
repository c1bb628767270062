"""CPU time from a street grid's file to its first rollout step: `python benchmarks/setup_time.py [KM ...]`.

The grids have 100 m blocks. SUMO's are made by netgenerate. Each opens in a new process, whose time includes that of
the programs it runs (netconvert, for OpenStreetMap), except on Windows, which does not report it.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ET
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

from shred_sim import progress

BLOCK_M = 100
_WALKABLE = ("--sidewalks.guess", "--crossings.guess")
_SIGNALLED = (*_WALKABLE, "--default-junction-type", "traffic_light")
_CORNER_DEGREES = (11.0, 48.0)  # east and north
_DEGREE_M = 111_195


def streets_across(km: float) -> int:
    return round(1000 * km / BLOCK_M) + 1


def sumo_grid(options: tuple[str, ...], folder: Path, km: float) -> Path:
    import sumo

    path = folder / "grid.net.xml"
    command = [str(Path(sumo.SUMO_HOME) / "bin" / "netgenerate"), "--grid", *options]
    command += ["--grid.number", str(streets_across(km)), "--grid.length", str(BLOCK_M)]
    subprocess.run([*command, "-o", str(path)], check=True, capture_output=True)
    return path


def osm_grid(folder: Path, km: float) -> Path:
    """Residential streets, to which the reader adds pavements and crosswalks."""
    count, (east, north), root = streets_across(km), _CORNER_DEGREES, ET.Element("osm", version="0.6")
    rows = [[str(1 + row * count + column) for column in range(count)] for row in range(count)]
    for row, nodes in enumerate(rows):
        for column, node in enumerate(nodes):
            lon = east + column * BLOCK_M / (_DEGREE_M * math.cos(math.radians(north)))
            ET.SubElement(root, "node", id=node, lon=f"{lon:.7f}", lat=f"{north + row * BLOCK_M / _DEGREE_M:.7f}")
    for number, street in enumerate([*rows, *zip(*rows, strict=True)], 1):
        way = ET.SubElement(root, "way", id=str(number))
        way.extend(ET.Element("nd", ref=node) for node in street)
        ET.SubElement(way, "tag", k="highway", v="residential")
    ET.ElementTree(root).write(path := folder / "grid.osm")
    return path


GRIDS: dict[str, Callable[[Path, float], Path]] = {
    "SUMO, streets alone": partial(sumo_grid, ()),
    "SUMO, pavements and crossings": partial(sumo_grid, _WALKABLE),
    "SUMO, pavements, crossings and signals": partial(sumo_grid, _SIGNALLED),
    "OpenStreetMap": osm_grid,
}


def cpu_seconds() -> float:
    used = os.times()
    return used.user + used.system + used.children_user + used.children_system


def open_map(source: str) -> dict[str, float]:
    """CPU seconds, by stage."""
    import shred_studio as shred
    from shred_sim.engine import runtime

    marks = [("Starting Python, torch and Taichi", 0.0)]
    runtime.start("cpu", 1)
    progress.LARGE_FILE_BYTES = progress.LARGE_MAP_LANES = progress.LARGE_EXTRACT_NODES = 0
    with progress.listening(lambda doing, _: marks.append((doing, cpu_seconds()))):
        shred.fan_out(shred.load(source), rollouts=1, seconds=0.1)
    return {doing: end - start for (doing, start), (_, end) in pairwise([*marks, ("", cpu_seconds())])}


def in_new_process(source: str) -> dict[str, float]:
    printed = subprocess.run([sys.executable, __file__, "--open", source], check=True, stdout=subprocess.PIPE).stdout
    return dict(json.loads(printed.splitlines()[-1]))


def main(sizes_km: list[float]) -> None:
    in_new_process("builtin:crossroads")  # so that the kernels are compiled
    with tempfile.TemporaryDirectory() as folder:
        for km in sizes_km:
            for name, make in GRIDS.items():
                path = make(Path(folder), km)
                stages = in_new_process(str(path))
                print(f"{km:g} km, {name}, {path.stat().st_size / 2**20:.1f} MB: {sum(stages.values()):.1f} CPU-s")
                print("\n".join(f"  {seconds:5.1f}  {doing}" for doing, seconds in stages.items()), flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--open"]:
        print(json.dumps(open_map(sys.argv[2])))
    else:
        main([float(km) for km in sys.argv[1:]] or [1.0, 2.0, 5.0])
