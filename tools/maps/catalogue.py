"""The roads of the catalogue in `scenarios/`. Run `python -m tools.maps.catalogue`.

Lanes are 3.5 m wide, and the ego's runs east along y = 0.
"""

import gzip
from dataclasses import replace

from shred_sim.files import asset
from shred_sim.scene.formats import native
from tools.maps.network import Built, Plan, Profile, build, finish

LANE_M, SPEED_MPS, MOTORWAY_MPS = 3.5, 13.9, 16.7
_STREET = Profile(width_m=LANE_M, speed_mps=SPEED_MPS, pavement_m=4.0)


def road() -> Built:
    """Two-way, with room to park at either kerb."""
    plan = Plan()
    plan.street(plan.node("w", -260, LANE_M / 2), plan.node("e", 400, LANE_M / 2), replace(_STREET, shoulder_m=2.0))
    return finish(*build(plan))


def junction() -> Built:
    """The side road's northbound lane runs along x = 0, and gives way. A left turn has a radius of about 11.75 m."""
    plan, x, y = Plan(), -LANE_M / 2, LANE_M / 2
    plan.node("c", x, y, "priority", 2.5)
    for name, (east, north) in {"e": (260, 0), "n": (0, 140), "w": (-260, 0), "s": (0, -140)}.items():
        plan.street("c", plan.node(name, x + east, y + north), replace(_STREET, priority=3 if east else 1))
    return finish(*build(plan))


def motorway() -> Built:
    """Three lanes one way, at 60 km/h."""
    plan, left_m = Plan(), 1.5 * LANE_M
    profile = Profile(3, LANE_M, MOTORWAY_MPS, pavement_m=0.0, one_way=True)
    plan.street(plan.node("w", -150, left_m), plan.node("e", 700, left_m), profile)
    lanes, drivable, network = build(plan)
    return finish(lanes, drivable.buffer(0.7, join_style="mitre"), network)


if __name__ == "__main__":
    folder = asset("maps", "test-track")
    folder.mkdir(exist_ok=True)
    for make in (road, junction, motorway):
        lanes, network = make()
        native.write(folder / (make.__name__ + native.SUFFIX), f"test-track-{make.__name__}", lanes)
        (folder / f"{make.__name__}.net.xml.gz").write_bytes(gzip.compress(network, mtime=0))  # for OpenDRIVE export
