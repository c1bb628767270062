"""Track CSVs in the style of INTERACTION, SinD and TAF-BW."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from shred_sim.errors import InputError, unknown
from shred_sim.scene.formats.tables import read_table
from shred_sim.scene.formats.tracks import Track
from shred_sim.scene.model import AgentType

_TYPES = dict.fromkeys(
    ("car", "truck", "bus", "van", "truck_bus", "motorcycle", "tricycle", "trailer", "vehicle"), AgentType.VEHICLE
)
_TYPES |= dict.fromkeys(("pedestrian", "pedestrian/bicycle"), AgentType.PEDESTRIAN)
_TYPES |= dict.fromkeys(("bike", "bicycle", "cyclist"), AgentType.CYCLIST)
_TYPES |= dict.fromkeys(("other", "unknown", "animal", "animals", "object", "obstacle"), AgentType.OTHER)


def read_tracks(paths: Sequence[Path]) -> list[Track]:
    """A track id that an earlier file has used gets its file's name in front."""
    tracks: dict[str, Track] = {}
    for path in dict.fromkeys(paths):
        table = read_table(path, ("track_id", "timestamp_ms", "agent_type", "x", "y"))
        if not table.rows or ("case_id" in table.header and len(set(table.texts("case_id"))) > 1):
            raise InputError(f"{path.name}: must hold the rows of one recording or case")
        time_s, kinds = table.numbers("timestamp_ms") / 1000, table.texts("agent_type")
        xy = np.column_stack([table.numbers("x"), table.numbers("y")])
        heading = table.numbers(
            next((name for name in ("psi_rad", "yaw_rad") if name in table.header), "heading_rad"), True
        )
        velocity, size = (
            np.column_stack([table.numbers(name, True) for name in pair])
            for pair in (("vx", "vy"), ("length", "width"))
        )
        rows_of = defaultdict(list)
        for row, name in enumerate(table.texts("track_id")):
            rows_of[name.removesuffix(".0")].append(row)
        for name, listed in rows_of.items():
            rows = np.array(listed)[np.argsort(time_s[listed], kind="stable")]
            if (again := np.flatnonzero(np.diff(time_s[rows]) == 0)).size:
                raise InputError(
                    f"{path.name}, line {table.lines[rows[again[0] + 1]]}: track {name} has this timestamp twice"
                )
            own_heading, own_velocity = (None if np.isnan(v[rows]).any() else v[rows] for v in (heading, velocity))
            box = (size[rows[0], 0], size[rows[0], 1]) if (size[rows[0]] > 0).all() else None
            track_id = f"{path.stem}:{name}" if name in tracks else name
            kind = _TYPES.get(kinds[rows[0]].lower())
            if kind is None:
                cause = unknown("agent_type", kinds[rows[0]][:30], _TYPES)
                raise InputError(f"{path.name}, line {table.lines[rows[0]]}: {cause}")
            tracks[track_id] = Track(track_id, kind, time_s[rows], xy[rows], own_heading, own_velocity, box)
    return list(tracks.values())
