"""Waymo Open Motion Dataset Scenario records."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from shred_sim.errors import InputError
from shred_sim.scene.derive import find_neighbours
from shred_sim.scene.formats import tfrecord, waymo_codes
from shred_sim.scene.formats.waymo_messages import message
from shred_sim.scene.model import AgentType, Lane, Light, Log, RoadMap, Scene, StopSign
from shred_sim.scene.units import MPS_PER_MPH


def read(path: Path, offset: int) -> Scene:
    record = _parse(tfrecord.read_record(path, offset))
    features = {
        kind: [(str(f.id), getattr(f, kind)) for f in record.map_features if f.HasField(kind)]
        for kind in ("lane", "road_line", "road_edge", "stop_sign", "crosswalk", "speed_bump", "driveway")
    }
    index = {lane_id: i for i, (lane_id, _) in enumerate(features["lane"])}

    def known(ids: Iterable[int]) -> tuple[int, ...]:
        return tuple(dict.fromkeys(index[str(i)] for i in ids if str(i) in index))

    lanes = [
        Lane(
            lane_id,
            waymo_codes.lane_kind(lane.type),
            _points(lane.polyline),
            waymo_codes.usable_limit(lane.speed_limit_mph * MPS_PER_MPH),
            known(lane.exit_lanes),
            known(n.feature_id for n in lane.left_neighbors),
            known(n.feature_id for n in lane.right_neighbors),
        )
        for lane_id, lane in features["lane"]
    ]
    edges = tuple(_points(edge.polyline) for _, edge in features["road_edge"])
    steps = len(record.timestamps_seconds)
    signals, lights, light_points, lost = waymo_codes.collect_signals(
        _sightings(record), index, steps, record.current_time_index
    )
    derived: tuple[str, ...] = ()
    if not any(lane.left or lane.right for lane in lanes):
        RoadMap(tuple(lanes), edges)  # check the geometry before working on it
        lanes, derived = find_neighbours(lanes, edges), ("lane neighbours",)
    road = RoadMap(
        lanes=tuple(lanes),
        road_edges=edges,
        markings=tuple(waymo_codes.marking(line.type, _points(line.polyline)) for _, line in features["road_line"]),
        crosswalks=tuple(_points(area.polygon) for _, area in features["crosswalk"]),
        signals=signals,
        stop_signs=tuple(StopSign(_points([s.position])[0], known(s.lane)) for _, s in features["stop_sign"]),
        grounds=waymo_codes.driveways(_points(area.polygon) for _, area in features["driveway"]),
    )
    dropped = Counter({"speed_bumps": len(features["speed_bump"])} | waymo_codes.without_a_lane(road, lost))
    return Scene(str(record.scenario_id), road, _log(record, lights, light_points), dict(+dropped), derived)


def _parse(payload: bytes) -> Any:
    record = message("Scenario")
    if b"roadgraph_samples/" in payload or b"state/current/" in payload:
        raise InputError("holds tf.Example records; download the dataset's 'scenario' files instead")
    try:
        record.ParseFromString(payload)
    except DecodeError:
        raise InputError("the record is not a Waymo Scenario") from None
    if not record.timestamps_seconds:
        raise InputError("the record is not a Waymo Scenario: it has no timestamps")
    return record


def _points(points: Iterable[Any]) -> np.ndarray:
    return np.array([(p.x, p.y, p.z) for p in points]).reshape(-1, 3)


def _sightings(record: Any) -> Iterable[waymo_codes.Sighting]:
    lights = dict(enumerate(waymo_codes.LIGHTS.values()))
    for step, frame in enumerate(record.dynamic_map_states):
        for seen in frame.lane_states:
            point = seen.stop_point
            yield str(seen.lane), step, lights.get(seen.state, Light.UNKNOWN), (point.x, point.y, point.z)


def _log(record: Any, lights: np.ndarray, light_points: np.ndarray) -> Log:
    steps = len(record.timestamps_seconds)
    for track in record.tracks:
        if len(track.states) != steps:
            raise InputError(f"track {track.id} has {len(track.states)} states for {steps} timestamps")
    rows = [
        (s.center_x, s.center_y, s.center_z, s.heading, s.velocity_x, s.velocity_y, s.length, s.width, s.height, 1.0)
        if s.valid
        else (0.0,) * 10
        for track in record.tracks
        for s in track.states
    ]
    states = np.array(rows).reshape(len(record.tracks), steps, 10)
    ego = record.sdc_track_index if record.HasField("sdc_track_index") else None
    named = [p.track_index for p in record.tracks_to_predict]
    return Log(
        source_id=tuple(str(track.id) for track in record.tracks),
        type=np.array([t.object_type if 1 <= t.object_type <= 3 else AgentType.OTHER for t in record.tracks], int),
        position=states[..., :3],
        heading=states[..., 3],
        velocity=states[..., 4:6],
        size=states[..., 6:9],
        valid=states[..., 9] > 0,
        current_step=record.current_time_index,
        lights=lights,
        light_points=light_points,
        ego=ego,
        evaluated=tuple(sorted({*named, *(() if ego is None else (ego,))})),
        turns_on_red=True,
    )
