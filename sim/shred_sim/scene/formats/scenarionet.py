"""ScenarioNet and MetaDrive pickles."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from shred_sim.errors import InputError
from shred_sim.files import read_limited
from shred_sim.scene.derive import find_neighbours, link_lanes
from shred_sim.scene.formats import safe_pickle, waymo_codes
from shred_sim.scene.formats.lanelets import road_from_areas, united
from shred_sim.scene.formats.parsing import MAX_FILE_MB, expecting
from shred_sim.scene.formats.tracks import HISTORY_STEPS, MAX_TRACK_STEPS, Track, build_log
from shred_sim.scene.geometry import polygons_of, rings_of, with_height
from shred_sim.scene.model import DT_S, AgentType, Lane, LaneKind, Light, Log, Marking, RoadMap, Scene, StopSign

_LANES = {"LANE_FREEWAY": LaneKind.FREEWAY, "LANE_BIKE_LANE": LaneKind.BIKE, "LANE_UNKNOWN": LaneKind.UNDEFINED}
_LIGHTS = waymo_codes.LIGHTS | {"red": Light.RED, "yellow": Light.YELLOW, "green": Light.GREEN}
_READ = ("LANE", "ROAD_EDGE", "ROAD_LINE", "CROSSWALK", "STOP_SIGN")


def read(path: Path) -> Scene:
    with expecting("ScenarioNet scene"):
        data = safe_pickle.loads(read_limited(path, MAX_FILE_MB))
        if not isinstance(data, dict) or "map_features" not in data:
            raise InputError(
                "the pickle is not a ScenarioNet scene; a dataset's summary or mapping is only an index of them"
            )
        features = {str(name): feature for name, feature in data["map_features"].items()}
        road, derived = _road(features)
        metadata, times = data["metadata"], np.asarray(data["metadata"]["ts"], float).ravel()
        now = int(metadata.get("current_time_index", min(HISTORY_STEPS, len(times) - 1)))
        index = {lane.id: k for k, lane in enumerate(road.lanes)}
        signals, lights, points, lost = waymo_codes.collect_signals(_sightings(data), index, len(times), now)
        road = replace(road, signals=signals)
        log, resampled = _log(data, road, times, now, lights, points)
        dropped = Counter(f"{f['type'].lower()}s" for f in features.values() if not f["type"].startswith(_READ))
        dropped["signals_without_a_lane"] = lost
        return Scene(
            str(metadata.get("scenario_id", data.get("id", path.stem))), road, log, dict(+dropped), derived + resampled
        )


def _points(points: Any) -> np.ndarray:
    if isinstance(points, list) and not all(
        isinstance(p, safe_pickle.Array) or (len(p) <= 3 and not isinstance(p[0], list | tuple)) for p in points
    ):
        raise ValueError("a point has more than three numbers")
    array = np.atleast_2d(np.asarray(points, float))
    return with_height(array, array[:, 2] if array.shape[1] > 2 else 0.0)


def _road(features: dict[str, Any]) -> tuple[RoadMap, tuple[str, ...]]:
    def of(prefix: str) -> dict[str, Any]:
        return {name: feature for name, feature in features.items() if feature["type"].startswith(prefix)}

    index = {name: k for k, name in enumerate(of("LANE"))}

    def known(names: Any) -> tuple[int, ...]:
        return tuple(
            dict.fromkeys(index[str(name)] for name in names if isinstance(name, int | str) and str(name) in index)
        )

    lanes = [
        Lane(
            name,
            _LANES.get(f["type"], LaneKind.STREET),
            _points(f["polyline"]),
            float(f.get("speed_limit_kmh") or 0) / 3.6,
            known(f.get("exit_lanes") or ()),
        )
        for name, f in of("LANE").items()
    ]
    edges = tuple(_points(f["polyline"]) for f in of("ROAD_EDGE").values())
    RoadMap(tuple(lanes), edges)  # check the geometry before working on it
    derived = [
        "lane neighbours",
        *["lane links"] * (not any(lane.successors for lane in lanes)),
        *["road edges"] * (not edges),
    ]
    lanes = link_lanes(lanes) if "lane links" in derived else lanes
    if edges:
        road = RoadMap(tuple(find_neighbours(lanes, edges)), edges)
    else:
        rings = [_points(f["polygon"]) for f in of("LANE").values() if "polygon" in f]
        strips = [
            shapely.LineString(lane.points[:, :2]).buffer(1.9, cap_style="flat")
            for lane in lanes
            if len(lane.points) > 1
        ]
        road = road_from_areas(
            lanes, united(rings + [rings_of(part)[0] for strip in strips for part in polygons_of(strip)])
        )
    lines = [f for name, f in of("ROAD_LINE").items() if not name.startswith("boundary")]
    return replace(
        road,
        markings=tuple(Marking(_points(f["polyline"]), "BROKEN" in f["type"], "YELLOW" in f["type"]) for f in lines),
        crosswalks=tuple(_points(f["polygon"]) for f in of("CROSSWALK").values()),
        stop_signs=tuple(
            StopSign(_points(np.asarray(f["position"]))[0], known(f.get("lane", ()))) for f in of("STOP_SIGN").values()
        ),
    ), tuple(derived)


def _sightings(data: Any) -> Iterator[waymo_codes.Sighting]:
    for name, signal in data.get("dynamic_map_states", {}).items():
        x, y, z = _points(np.asarray(signal["stop_point"]))[0].tolist()
        for step, state in enumerate(signal["state"]["object_state"]):
            if state is not None:
                word = state.lower().removeprefix("lane_state_").removeprefix("traffic_light_")
                yield str(signal.get("lane", name)), step, _LIGHTS.get(word, Light.UNKNOWN), (x, y, z)


def _log(
    data: Any, road: RoadMap, times: np.ndarray, now: int, lights: np.ndarray, points: np.ndarray
) -> tuple[Log | None, tuple[str, ...]]:
    ids, metadata = tuple(map(str, data["tracks"])), data["metadata"]
    if not ids or len(ids) * len(times) > MAX_TRACK_STEPS:
        return None, ("no log: it is empty or over the limit",)
    states = [track["state"] for track in data["tracks"].values()]

    def column(name: str) -> np.ndarray:
        return np.array([np.asarray(state[name], float).reshape(len(times), -1) for state in states])

    valid = column("valid")[..., 0] > 0
    position, heading, velocity = (
        np.where(valid[..., None], column(name), 0.0) for name in ("position", "heading", "velocity")
    )
    size = np.where(
        valid[..., None], np.concatenate([column(name) for name in ("length", "width", "height")], axis=-1), 0.0
    )
    kinds = np.array(
        [AgentType.__members__.get(track["type"], AgentType.OTHER) for track in data["tracks"].values()], int
    )
    ego = ids.index(str(metadata["sdc_id"])) if str(metadata.get("sdc_id")) in ids else None
    if len(times) > 1 and abs(np.median(np.diff(times)) - DT_S) > 0.005:
        tracks = [
            Track(
                ids[k],
                AgentType(kinds[k]),
                times[v],
                position[k, v, :2],
                heading[k, v, 0],
                velocity[k, v],
                (size[k, v][0, 0], size[k, v][0, 1]),
            )
            for k, v in enumerate(valid)
            if v.any()
        ]
        return build_log(
            tracks, road, times[now] if "current_time_index" in metadata else None, ego=str(metadata.get("sdc_id"))
        )
    named = {ids.index(str(name)) for name in metadata.get("tracks_to_predict", ())}
    evaluated = tuple(sorted(named | {ego})) if named and ego is not None else ()
    position = np.dstack([position, np.zeros(valid.shape)])[..., :3]
    return Log(
        ids, kinds, position, heading[..., 0], velocity[..., :2], size, valid, now, lights, points, ego, evaluated
    ), ()
