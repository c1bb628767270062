"""How the window words quantities."""

import re
from collections.abc import Callable

from shred_learn.evaluation.incidents import Incident
from shred_sim.rollouts import Rollouts
from shred_sim.scene.model import DT_S, AgentType
from shred_sim.scene.units import MPS_PER_KMH, MPS_PER_MPH


def kmh_text(*speeds_mps: float) -> str:
    """One speed, or the ends of a range: "30 km/h", "18–36 km/h"."""
    ends = dict.fromkeys(str(round(speed_mps / MPS_PER_KMH)) for speed_mps in speeds_mps)
    return f"{(' to ' if min(speeds_mps) < 0 else '–').join(ends)} km/h"


def speed_text(speed_mps: float) -> str:
    """Such as "8.3 m/s (30 km/h)"."""
    return f"{speed_mps:.1f} m/s ({kmh_text(speed_mps)})"


def with_kmh(sentence: str) -> str:
    """Adds it after each plain speed, but not after a sum's last number."""
    return re.sub(
        r"\b(?:to|at|speed) (\d+(?:\.\d+)?) m/s(?!²)", lambda at: f"{at[0]} ({kmh_text(float(at[1]))})", sentence
    )


def in_mps(typed: str) -> str:
    """A speed that ends in its unit, such as "30 km/h" or "$limit mph", as a sum that gives m/s."""
    match = re.fullmatch(r"(.+?)(?:(?<=[\d).])|\s)\s*(km/h|kmh|kph|mph|m/s)\s*", typed, re.IGNORECASE)
    if match is None:
        return typed
    number, unit = match[1].strip(), match[2].lower()
    factor = {"m/s": "", "mph": f" * {MPS_PER_MPH:.6g}"}.get(unit, f" / {1 / MPS_PER_KMH:.6g}")
    return (number if re.fullmatch(r"[\w$.]+", number) else f"({number})") + factor


def counted(count: int, noun: str) -> str:
    """Such as "1 rollout" and "32 rollouts"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def count_form(count: float, noun: str) -> str:
    """For a field that holds that number."""
    return f"%.0f {noun}{'s' * (count != 1)}"


def agent_name(r: Rollouts, row: int) -> str:
    """A logged agent goes by its type and id, and one that is alone in its group by the group's name."""
    if r.track[row] >= 0:
        return f"{AgentType(r.type[row]).label} {r.source_id[row]}"
    return r.group[row] if r.group.count(r.group[row]) == 1 else r.source_id[row]


def parties_text(incident: Incident, r: Rollouts) -> str:
    return " and ".join(agent_name(r, row) for row in dict.fromkeys(incident.agents))


def incident_text(incident: Incident, r: Rollouts) -> str:
    when = f"{incident.step * DT_S:.1f} s" + f" of rollout {incident.rollout + 1}" * (len(r.valid) > 1)
    return f"{incident.kind.capitalize()} at {when}: {parties_text(incident, r)}"


def fitted(text: str, room: float, width_of: Callable[[str], float]) -> str:
    """With its end left out, if it is too wide."""
    shorter = (f"{text[:end].rstrip()}…" for end in range(min(len(text), round(room)) - 1, 0, -1))
    return text if width_of(text) <= room else next((each for each in shorter if width_of(each) <= room), "")


def steps_text(steps: int) -> str:
    """Of training: "41,000 steps", "2.4 million steps"."""
    return f"{steps / 1e6:,.1f} million steps" if steps >= 1e6 else counted(round(steps, -3) or steps, "step")


def checkpoint_text(steps: int) -> str:
    return steps_text(steps) if steps else "Before training"
