"""Plain OpenStreetMap. netconvert lays out the lanes and junctions; all else is read from the tags."""

from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np
import shapely

from shred_sim import progress
from shred_sim.errors import InputError
from shred_sim.scene.formats import netconvert, sumo
from shred_sim.scene.formats.osm import conversion, place, surface
from shred_sim.scene.formats.osm.corners import rounded
from shred_sim.scene.formats.osm.crossings import Crossings
from shred_sim.scene.formats.osm.cycles import shortened
from shred_sim.scene.formats.osm.draping import drape
from shred_sim.scene.formats.osm.ends import settle_ends
from shred_sim.scene.formats.osm.extract import read_extract
from shred_sim.scene.formats.osm.heights import raise_bridges
from shred_sim.scene.formats.osm.network import Network
from shred_sim.scene.formats.osm.parking import read_parking
from shred_sim.scene.formats.osm.pavements import pavements
from shred_sim.scene.formats.osm.roads import read_roads
from shred_sim.scene.formats.osm.signs import read_priorities, read_signs
from shred_sim.scene.formats.osm.unused import count_unused
from shred_sim.scene.formats.parsing import check_extent, expecting, load_xml
from shred_sim.scene.model import DERIVED_JUNCTIONS, DERIVED_PROGRAMMES, GiveWaySign, RoadMap, Scene, StopSign

_DERIVED = (DERIVED_JUNCTIONS, "road edges", "markings", "pavements")
_NEAR_DEGREES = 0.01


def read(name: str, content: bytes, root: Element, driving_side: str | None) -> Scene:
    network, job, downloaded, derived = _prepare(content, root, driving_side)
    with netconvert.converted(job.files, (*job.options, "--output-file=out")) as written:
        layout = load_xml(written)
    laid_out = sumo.read_layout(layout)
    network.add_layout(laid_out, layout)
    drape(network)
    progress.report(progress.Stage.OUTLINE, progress.is_large(laid_out))
    road, guessed = _furnish(network, laid_out, downloaded)
    return Scene(name, road, None, dict(sorted((network.dropped + count_unused(network)).items())), derived + guessed)


def to_opendrive(content: bytes, root: Element, driving_side: str | None) -> bytes:
    job = _prepare(content, root, driving_side)[1]
    return netconvert.write_opendrive(job.files, (*job.options, "--sidewalks.guess"))


def _prepare(
    content: bytes, root: Element, driving_side: str | None
) -> tuple[Network, conversion.Job, shapely.Geometry, tuple[str, ...]]:
    """The roads without lanes, how to get those, the area that the file says it covers, and what was worked out."""
    with expecting("OpenStreetMap file"):
        extract = read_extract(root)
    roads = read_roads(extract.ways)
    if not roads:
        raise InputError("the map has no roads: no way with a highway tag for cars or bikes has its nodes in the file")
    road_degrees = np.array([extract.degrees[node] for road in roads for node in road.way.nodes])
    check_extent(conversion.own_frame(road_degrees).metres(road_degrees))
    progress.report(progress.Stage.STREETS, len(road_degrees) > progress.LARGE_EXTRACT_NODES)
    frame = conversion.find_frame(content, road_degrees)
    xy = dict(zip(extract.degrees, frame.metres(np.array(list(extract.degrees.values()))), strict=True))
    side, derived = place.driving_side(driving_side, [road.way.tags for road in roads], road_degrees)
    relief = raise_bridges(roads, xy)
    network = Network(extract, relief.roads, xy | relief.added, relief.heights_m, side)
    network.dropped["grade_separations"] = relief.unseparated
    derived += ("heights of bridges and tunnels",) * bool(relief.heights_m)
    return (
        network,
        conversion.layout_job(extract, relief, frame, side),
        _downloaded(extract.bounds, road_degrees, frame),
        _DERIVED + derived,
    )


def _downloaded(bounds: np.ndarray, road_degrees: np.ndarray, frame: conversion.Frame) -> shapely.Geometry:
    """Only near the roads, since a file may claim the whole world, which no projection holds."""
    near = np.clip(bounds, road_degrees.min(axis=0) - _NEAR_DEGREES, road_degrees.max(axis=0) + _NEAR_DEGREES)
    boxes = [shapely.box(*low, *high).segmentize(_NEAR_DEGREES) for low, high in near if (low < high).all()]
    return shapely.union_all([shapely.transform(box, frame.metres) for box in boxes])


def _furnish(network: Network, laid_out: RoadMap, downloaded: shapely.Geometry) -> tuple[RoadMap, tuple[str, ...]]:
    """netconvert's own signs and priorities are guesses, and are left out, as are its lights at a mapped sign."""
    crossings = Crossings(network, laid_out.signals)
    signs = read_signs(network)
    signed = {lane for sign in signs for lane in sign.lanes}
    signals = crossings.signals([shortened(signal) for signal in laid_out.signals if signal.lane not in signed])
    grounds, bays = read_parking(network)
    ends = settle_ends(network, downloaded)
    edges, paved = surface.outline(network, surface.paved_tiles(network, ends, grounds, bays), ends)
    road = replace(
        laid_out,
        lanes=tuple(network.lanes),
        road_edges=(*edges, *surface.barriers(network, ends, grounds)),
        markings=tuple(replace(line, points=rounded(line.points)) for line in laid_out.markings),
        crosswalks=crossings.rings,
        pavements=tuple(pavements(network, paved, ends.turning_circles)),
        signals=signals,
        stop_signs=tuple(sign for sign in signs if isinstance(sign, StopSign)),
        give_way_signs=tuple(sign for sign in signs if isinstance(sign, GiveWaySign)),
        priorities=tuple(read_priorities(network, signed)),
        pedestrian_signals=crossings.pedestrian_signals,
        parking_bays=tuple(bays),
        grounds=tuple(grounds),
        driving_side=network.side,
        priority_from=place.priority_from(network.side, np.array(list(network.extract.degrees.values()))),
    )
    guesses = {
        DERIVED_PROGRAMMES: road.signals or road.pedestrian_signals,
        "crosswalks": crossings.guessed and crossings.rings,
        "speed limits": any(lane.limit_guessed for lane in road.lanes),
        "turning circles": ends.turning_circles,
    }
    return road, tuple(name for name, made in guesses.items() if made)
