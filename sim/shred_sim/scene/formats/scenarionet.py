"""ScenarioNet and MetaDrive pickles."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from shred_sim.errors import InputError
from shred_sim.files import read_limited
from shred_sim.scene.formats import safe_pickle, waymo_codes
from shred_sim.scene.formats.parsing import MAX_FILE_MB, expecting
from shred_sim.scene.formats.scenarionet_map import points_of, read_map
from shred_sim.scene.formats.tracks import HISTORY_STEPS, MAX_TRACK_STEPS, Track, build_log
from shred_sim.scene.model import DT_S, AgentType, Light, Log, RoadMap, Scene

_LIGHTS = waymo_codes.LIGHTS | {"red": Light.RED, "yellow": Light.YELLOW, "green": Light.GREEN}
_LEFT_HAND_MAPS = ("singapore-", "sg-")  # as nuScenes and nuPlan name them


def read(path: Path) -> Scene:
    with expecting("ScenarioNet scene"):
        data = safe_pickle.loads(read_limited(path, MAX_FILE_MB))
        if not isinstance(data, dict) or "map_features" not in data:
            raise InputError(
                "the pickle is not a ScenarioNet scene; a dataset's summary or mapping is only an index of them"
            )
        metadata, times = data["metadata"], np.asarray(data["metadata"]["ts"], float).ravel()
        features = {str(name): feature for name, feature in data["map_features"].items()}
        road, dropped, derived = read_map(features, _dataset(data))
        now = int(metadata.get("current_time_index", min(HISTORY_STEPS, len(times) - 1)))
        index = {lane.id: k for k, lane in enumerate(road.lanes)}
        signals, lights, points, lost = waymo_codes.collect_signals(_sightings(data, road), index, len(times), now)
        side = -1 if str(metadata.get("map", "")).startswith(_LEFT_HAND_MAPS) else 0
        road = replace(road, signals=signals, driving_side=side)
        log, resampled = _log(data, road, times, now, lights, points)
        dropped.update(waymo_codes.without_a_lane(road, lost))
        return Scene(
            str(metadata.get("scenario_id", data.get("id", path.stem))), road, log, dict(+dropped), derived + resampled
        )


def _dataset(part: Any) -> str:
    """Of a scene or of one of its signals."""
    return str(part.get("metadata", {}).get("dataset", "")).lower()


def _sightings(data: Any, road: RoadMap) -> Iterator[waymo_codes.Sighting]:
    starts = {lane.id: lane.points[0] for lane in road.lanes if len(lane.points)}
    for name, signal in data.get("dynamic_map_states", {}).items():
        lane = str(signal.get("lane", name))
        # nuPlan's converter gives the place to draw the light, 8 m into the junction.
        at_start = lane in starts and "nuplan" in (_dataset(data), _dataset(signal))
        x, y, z = (starts[lane] if at_start else points_of(np.asarray(signal["stop_point"]))[0]).tolist()
        for step, state in enumerate(signal["state"]["object_state"]):
            if state is not None:
                word = state.lower().removeprefix("lane_state_").removeprefix("traffic_light_")
                yield lane, step, _LIGHTS.get(word, Light.UNKNOWN), (x, y, z)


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
    if ego is not None and _dataset(data) == "nuscenes":  # its converter swaps this one box's length and width
        size[ego, :, :2] = np.sort(size[ego, :, :2])[:, ::-1]
    named = {ids.index(str(name)) for name in metadata.get("tracks_to_predict", ())}
    evaluated = tuple(sorted(named | {ego})) if named and ego is not None else ()
    position = np.dstack([position, np.zeros(valid.shape)])[..., :3]
    log = Log(
        ids, kinds, position, heading[..., 0], velocity[..., :2], size, valid, now, lights, points, ego, evaluated
    )
    log = replace(log, turns_on_red=_dataset(data) == "waymo")
    if len(times) > 1 and abs(np.median(np.diff(times)) - DT_S) > 0.005:
        return _resampled(log, times, road, times[now] if "current_time_index" in metadata else None)
    return log, ()


def _resampled(
    source: Log, times: np.ndarray, road: RoadMap, now_s: float | None
) -> tuple[Log | None, tuple[str, ...]]:
    """For a log whose steps are at other times. Each signal keeps the state in which it was last seen."""
    tracks = [
        Track(
            source.source_id[k],
            AgentType(source.type[k]),
            times[seen],
            source.position[k, seen, :2],
            source.heading[k, seen],
            source.velocity[k, seen],
            tuple(source.size[k, seen][0, :2]),
        )
        for k, seen in enumerate(source.valid)
        if seen.any()
    ]
    log, derived = build_log(tracks, road, now_s, ego=None if source.ego is None else source.source_id[source.ego])
    if log is None:
        return None, derived
    first_s = min(track.times_s[0] for track in tracks)
    latest = np.searchsorted(times, first_s + DT_S * np.arange(log.steps) + 1e-3) - 1
    return replace(log, lights=source.lights[:, latest], light_points=source.light_points[:, latest]), derived
