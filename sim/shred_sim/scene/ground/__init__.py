"""Parking bays, driveways and other ground without lanes, worked out where a source has none.

Nothing after a log's current step is read. `benchmarks/ground.py` measures the results on Waymo's scenes.
"""

from dataclasses import replace

from shred_sim.scene.ground.bays import derived_bays
from shred_sim.scene.ground.boxes import standing_cars
from shred_sim.scene.ground.driveways import driveways_to_cars, stubs
from shred_sim.scene.ground.open_ground import open_ground
from shred_sim.scene.ground.street import Street
from shred_sim.scene.model import DERIVED_EDGES, GroundKind, Scene

DERIVED_BAYS, DERIVED_DRIVEWAYS, DERIVED_GROUND = "parking bays", "driveways", "ground without lanes"


def with_ground(scene: Scene, kerbs_surveyed: bool) -> Scene:
    """Kerbs that only outline the lanes tell of no ground beside them. Surveyed ones do."""
    road, (cars, ground_m) = scene.map, standing_cars(scene.log)
    kinds = {ground.kind for ground in road.grounds}
    if not road.road_edges or not (kerbs_surveyed or len(cars) or GroundKind.PARKING in kinds):
        return scene
    street = Street(road)
    if not len(street.points) or not len(street.edges):
        return scene
    cars = cars[street.on_level(cars["xy"], ground_m)]
    driveways = []
    if GroundKind.DRIVEWAY not in kinds:
        # Kerbs that were mapped as lines run straight past driveways, so their pockets are for parking.
        driveways = stubs(street) if kerbs_surveyed and DERIVED_EDGES in scene.derived else []
        driveways += driveways_to_cars(street, cars)
    other = open_ground(street, [*road.grounds, *driveways]) if kerbs_surveyed else []
    grounds = (*road.grounds, *driveways, *other)
    bays = derived_bays(street, cars, grounds)
    found = {DERIVED_BAYS: bays, DERIVED_DRIVEWAYS: driveways, DERIVED_GROUND: other}
    return replace(
        scene,
        map=replace(road, parking_bays=(*road.parking_bays, *bays), grounds=grounds),
        derived=(*scene.derived, *(name for name, things in found.items() if things)),
    )
