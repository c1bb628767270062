"""Who drives the agents that a scenario leaves to the policy: a network, or a labelled baseline."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from shred_learn.baselines import BASELINES
from shred_learn.policy.card import policy_path
from shred_learn.policy.checkpoint import load_policy
from shred_learn.policy.network import Policy
from shred_sim.engine import runtime
from shred_sim.engine.settings import SimSettings
from shred_sim.errors import InputError
from shred_sim.scenario.model import Controller


@dataclass(frozen=True, eq=False)
class Actor:
    label: str
    settings: SimSettings
    controller: Controller = Controller.POLICY
    network: Policy | None = None


def load_actor(name: "str | Path | Actor | None" = None) -> Actor:
    """A policy file, a run folder, a baseline's name, or None for the bundled policy."""
    if isinstance(name, Actor):
        return name
    baseline = str(name).lower().replace("_", "-")
    if isinstance(name, str) and baseline in BASELINES:
        return Actor(f"{baseline} (baseline)", SimSettings(), BASELINES[baseline])
    path = policy_path(name)
    if not path.is_file():
        raise InputError(f"{path}: no such policy file; the baselines are {', '.join(BASELINES)}")
    label = "bundled policy" if path == policy_path(None) else f"policy {name}"
    return _load(path, path.stat().st_mtime_ns, label, str(runtime.start().device))


@lru_cache(maxsize=4)
def _load(path: Path, modified: int, label: str, device: str) -> Actor:
    network, card = load_policy(path)
    label += " (pedestrians and cyclists scripted)" * card.sim.scripted_pedestrians
    return Actor(label, card.sim, network=network.to(device))
