"""Rollouts as .npz files. docs/formats.md lists the arrays."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from shred_sim.action_reports import ActionReport, action_arrays
from shred_sim.errors import InputError
from shred_sim.events import EVENTS_DTYPE
from shred_sim.files import replacing
from shred_sim.rollouts import FlowReport, Placement, Remark, Rollouts
from shred_sim.scenario.controllers import Controller
from shred_sim.scene.edges import RoadEdges
from shred_sim.scene.model import DT_S, AgentType, Scene

VERSION = 1
MAX_FILE_MB = 2048  # unpacked
POSE = ("x", "y", "z", "heading")
_SERIES: dict[str, Any] = dict.fromkeys(POSE, float) | {"speed": np.float32, "valid": bool, "events": EVENTS_DTYPE}
# By name: the axes, of rollouts and agents, and the type.
_ARRAYS: dict[str, tuple[str, Any]] = {
    **dict.fromkeys(("object_id", "type"), ("A", np.int64)),
    **dict.fromkeys(("source_id", "group", "controller"), ("A", str)),
    **dict.fromkeys(("length", "width"), ("RA", float)),
    **dict.fromkeys(("policy", "start", "goals"), ("", str)),
    "seed": ("", np.int64),
}
# What the first release's files lack.
_LATER_SERIES: dict[str, Any] = {"light": np.int8, "edge_distance": np.float32}
_LATER_ARRAYS: dict[str, tuple[str, Any]] = {
    **dict.fromkeys(("obstacle", "ego"), ("A", bool)),
    **dict.fromkeys(("requested", "signal_clock"), ("R", np.int64)),
    "track": ("A", np.int64),
    "has_goal": ("RA", bool),
    "bad_start": ("RA", EVENTS_DTYPE),
    "lights_guessed": ("", bool),
    "scene_id": ("", str),
}
_OF_FLOWS = ("name", "arrived", "entered", "longest_backlog")
_PARTIAL = "the file is of an earlier release and holds no lights: stalls are not counted, and drawn lights may differ"


@dataclass(frozen=True)
class _Reports:
    """Stored as JSON."""

    placements: tuple[Placement, ...]
    flows: tuple[FlowReport, ...]
    actions: tuple[ActionReport, ...]
    remarks: tuple[Remark, ...]
    routes: dict[int, np.ndarray]


def save_npz(rollouts: Rollouts, path: Path) -> None:
    r, whole = rollouts, not rollouts.partial
    series = dict(zip("xyz", np.moveaxis(r.position, -1, 0), strict=True))
    names = [*_SERIES, *(_LATER_SERIES if whole else ()), *["scripted"] * bool(r.scripted.any())]
    series |= {name: getattr(r, name) for name in names if name not in series}
    arrays = {name: values[:, :, 1:] for name, values in series.items()}
    arrays |= {f"start_{name}": values[:, :, 0] for name, values in series.items()}
    listed = _ARRAYS | (_LATER_ARRAYS if whole else {})
    arrays |= {name: np.array(getattr(r, name), dtype) for name, (_, dtype) in listed.items()}
    arrays |= {f"parameter_{name}": values for name, values in r.parameters.items()}
    if r.flows:
        arrays |= {f"flow_{name}": np.array([getattr(flow, name) for flow in r.flows]).T for name in _OF_FLOWS}
    if r.actions:
        arrays |= action_arrays(r.actions)
    if whole:
        reports = _Reports(r.placements, r.flows, r.actions, r.remarks, r.routes)
        arrays["reports"] = np.array(msgspec.json.encode(reports, enc_hook=_plain))
    # As `np.savez_compressed`, whose higher level takes far longer and gains little on real numbers.
    with replacing(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, values in {"version": VERSION, "dt": DT_S, "scenario": r.scenario_yaml, **arrays}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, np.asanyarray(values), allow_pickle=False)


def read_rollouts(path: Path) -> Rollouts:
    """Those of an earlier release are `partial`; see `on_scene`."""
    with _opened(path) as file:
        shape, whole = _array(file, "x").shape, "reports" in file
        if len(shape) != 3 or not shape[0]:
            raise InputError("x must have the axes (rollouts, agents, steps), and at least one rollout")
        sizes = dict(zip("RAT", shape, strict=True))
        series = _SERIES | (_LATER_SERIES if whole else {}) | ({"scripted": bool} if "start_scripted" in file else {})
        fields: dict[str, Any] = {name: _series(file, name, shape, dtype) for name, dtype in series.items()}
        fields["position"] = np.stack([fields.pop(axis) for axis in "xyz"], axis=-1)
        fields.setdefault("scripted", np.zeros_like(fields["valid"]))
        for name, (axes, dtype) in (_ARRAYS | (_LATER_ARRAYS if whole else {})).items():
            values = _array(file, name, tuple(sizes[axis] for axis in axes), dtype)
            fields[name] = values.item() if not axes else tuple(values.tolist()) if dtype is str else values
        if not np.isin(fields["type"], list(AgentType)).all():
            raise InputError("has a type other than 1 to 4")
        drawn = (name for name in file if name.startswith("parameter_"))
        fields["parameters"] = {name.removeprefix("parameter_"): _array(file, name, shape[:1], float) for name in drawn}
        fields |= _reports(file, shape) if whole else _in_place_of_the_later(fields)
        return Rollouts(**fields, scenario_yaml=_array(file, "scenario", (), str).item())


def on_scene(r: Rollouts, scene: Scene) -> Rollouts:
    """Checks that they were played on it. Partial ones get what follows from it."""
    if r.partial and not r.scene_id:
        log = scene.log if r.start == "log" else None
        tracks = {log.source_id[track]: track for track in log.present.tolist()} if log else {}
        edge_distance = np.zeros_like(r.edge_distance)
        edge_distance[r.valid] = RoadEdges(scene.map.road_edges).distance(r.position[r.valid])
        track = np.array([tracks.get(name, -1) for name in r.source_id], int)
        return replace(r, scene_id=scene.id, track=track, edge_distance=edge_distance)
    if r.scene_id != scene.id:
        raise InputError(f"the rollouts were played on scene '{r.scene_id}', but the scenario's is '{scene.id}'")
    if scene.log and r.track.max(initial=-1) >= len(scene.log.type):
        raise InputError("the rollouts were played with logged tracks that the scenario does not have")
    return r


def read_poses(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The ids (A,) and the x, y, z and heading (R, A, T, 4) of any .npz that has those arrays."""
    with _opened(path) as file:
        ids = _array(file, "object_id").astype(np.int64)
        poses = np.stack([_array(file, name).astype(float) for name in POSE], -1)
        if poses.ndim != 4 or ids.shape != poses.shape[1:2]:
            raise InputError("x, y, z and heading must have the axes (rollouts, agents, steps), one agent an object_id")
        return ids, poses


def read_labels(path: Path) -> dict[str, list[str]]:
    """Those of a few arrays of text that it has. Waymo's word for `scene_id` is `scenario_id`."""
    names = {"scenario_id": "scene_id"} | {name: name for name in ("scene_id", "source_id", "goals", "controller")}
    with _opened(path) as file:
        return {label: _array(file, name, dtype=str).ravel().tolist() for name, label in names.items() if name in file}


@contextmanager
def _opened(path: Path) -> Iterator[Mapping[str, np.ndarray]]:
    """Whatever is amiss inside is reported with the file's name."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_FILE_MB * 2**20:
                raise InputError(f"unpacks to more than the {MAX_FILE_MB} MB limit")
        with np.load(path, allow_pickle=False) as file:
            if "version" in file and int(file["version"]) > VERSION:
                raise InputError(f"rollout version {file['version']} is newer than this Shred Studio reads")
            yield file
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except (
        zipfile.BadZipFile, zlib.error, msgspec.DecodeError, ValueError, EOFError, MemoryError, TypeError, RuntimeError
    ) as error:  # fmt: skip
        raise InputError(f"{path}: not a whole rollout file ({error})") from None


def _array(
    file: Mapping[str, np.ndarray], name: str, shape: tuple[int, ...] | None = None, dtype: Any = None
) -> np.ndarray:
    if name not in file:
        raise InputError(f"lacks the array {name}")
    values = np.asarray(file[name], dtype)
    if shape is not None and values.shape != shape:
        raise InputError(f"the array {name} has the shape {values.shape}, where the others imply {shape}")
    if shape is not None and values.dtype.kind == "f" and not np.isfinite(values).all():
        raise InputError(f"the array {name} holds a value that is not a finite number")
    return values


def _series(file: Mapping[str, np.ndarray], name: str, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    steps = _array(file, name, shape, dtype)
    return np.concatenate([_array(file, f"start_{name}", shape[:2], dtype)[..., None], steps], axis=2)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.dtype.name, value.tolist()
    return value.item() if isinstance(value, np.generic) else float(value)  # a parameter's expression is a float


def _reports(file: Mapping[str, np.ndarray], shape: tuple[int, ...]) -> dict[str, Any]:
    reports = msgspec.json.decode(
        file["reports"].item(), type=_Reports, dec_hook=lambda _, stored: np.array(*stored[::-1])
    )
    agents = [*reports.routes, *(action.agent for action in reports.actions)]
    by_rollout = [*(flow.arrived for flow in reports.flows), *(action.fired_s for action in reports.actions)]
    if not all(0 <= agent < shape[1] for agent in agents) or any(own.shape != shape[:1] for own in by_rollout):
        raise InputError("its reports are of other agents or rollouts than its arrays")
    return vars(reports)


def _in_place_of_the_later(fields: dict[str, Any]) -> dict[str, Any]:
    valid, controller = fields["valid"], np.array(fields["controller"], str)
    stand_ins = {name: np.zeros(valid.shape, dtype) for name, dtype in _LATER_SERIES.items()}
    return stand_ins | {
        "obstacle": (controller == Controller.STILL) & ("stationary" not in fields["policy"]),
        "ego": controller == Controller.EXTERNAL,
        "track": np.full(len(controller), -1),
        "has_goal": valid[:, :, 0] & np.isin(controller, (Controller.POLICY, Controller.IDM, Controller.EXTERNAL)),
        "bad_start": np.zeros(valid.shape[:2], EVENTS_DTYPE),
        "requested": valid[:, :, 0].sum(axis=1),
        "signal_clock": np.zeros(len(valid), int),
        "lights_guessed": False,
        "scene_id": "",
        "remarks": (Remark(None, "version", _PARTIAL),),
        "partial": True,
    }
