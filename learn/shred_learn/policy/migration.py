"""What the settings in older policy files and run folders meant."""

import msgspec
import yaml

from shred_sim.engine.settings import SimSettings
from shred_sim.files import asset


def from_version_1(sim: SimSettings) -> SimSettings:
    """Version 1 left its features, actions and most ranges to the defaults of its day, which an asset keeps."""
    day = yaml.load(asset("migrations", "policy-1.yaml").read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    pins = {
        "features": day["features"][sim.observation],
        "actions": day["actions"],
        "ranges": {kind: ranges | sim.ranges.get(kind, {}) for kind, ranges in day["ranges"].items()},
        "trained_ranges": {kind: {} for kind in day["ranges"]},
        "traffic_sense": False,
        "manoeuvres": False,
        "own_pace": True,
        "braking_cap_mps2": 5.0,
        "observed_ranges": dict.fromkeys(day["ranges"], day["paper_scaling"]) if sim.observation == "paper" else {},
    }
    return msgspec.convert(msgspec.to_builtins(sim) | pins, SimSettings)
