"""How the window words quantities."""

from shred_sim.scene.units import MPS_PER_KMH


def kmh_text(*speeds_mps: float) -> str:
    """One speed, or the ends of a range: "30 km/h", "18–36 km/h"."""
    ends = dict.fromkeys(str(round(speed_mps / MPS_PER_KMH)) for speed_mps in speeds_mps)
    return f"{(' to ' if min(speeds_mps) < 0 else '–').join(ends)} km/h"


def speed_text(speed_mps: float) -> str:
    """Such as "8.3 m/s (30 km/h)"."""
    return f"{speed_mps:.1f} m/s ({kmh_text(speed_mps)})"


def counted(count: int, noun: str) -> str:
    """Such as "1 rollout" and "32 rollouts"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
