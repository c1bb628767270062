"""Who drives the agents that a scenario leaves to the policy: a network, a user's model, or a labelled baseline."""

import os
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from msgspec import structs

from shred_learn.baselines import BASELINES, names_planner
from shred_learn.policy.card import PAPER_SMALL, policy_path
from shred_learn.policy.checkpoint import load_policy
from shred_learn.policy.network import Policy
from shred_learn.rollout.marks import TrafficModel, mark_of, name_of, unwrapped
from shred_learn.rollout.model_traffic import UserModel
from shred_learn.user_code import imported, misnamed
from shred_sim.batch import Lasting
from shred_sim.engine import runtime
from shred_sim.engine.observations.layout import pinned
from shred_sim.engine.observations.planner import Planner
from shred_sim.engine.settings import SimSettings, range_table
from shred_sim.errors import InputError
from shred_sim.scenario.model import Controller
from shred_sim.scene.model import ROAD_USERS

_START_RANGES = (
    "company_chance",
    *("speed_limit_mps", "start_speed_mps", "top_speed"),
    *("length_m", "width_m", "truck_share", "truck_length_m", "truck_width_m"),
)
_OTHER_NAMES = (
    f"{PAPER_SMALL} is built in, the baselines are {', '.join(BASELINES)}, and your own planner is module:name"
)


@dataclass(frozen=True, eq=False)
class PolicyHandle(Lasting):
    label: str
    settings: SimSettings
    controller: Controller = Controller.POLICY
    network: Policy | None = None
    planner: Planner | None = None  # drives the external agents
    ego: Controller | None = None  # drives the ego, if one is to be singled out
    model: UserModel | None = None  # drives in a network's place

    @property
    def users_module(self) -> str | None:
        """Where the user's planner or model is defined."""
        return getattr(unwrapped(self.model.given if self.model else self.planner), "__module__", None)

    def parameter_count(self) -> int | None:
        """Of what drives the traffic; None where that cannot be told."""
        if self.model:
            return self.model.parameter_count()
        return sum(weights.numel() for weights in self.network.parameters()) if self.network else 0

    def starting_like(self, other: "PolicyHandle") -> "PolicyHandle":
        """With the other's defaults for the ranges that shape a start, so that a seed gives both the same one."""
        ranges = {
            kind: self.settings.resolved(kind) | {name: other.settings.resolved(kind)[name] for name in _START_RANGES}
            for kind in ROAD_USERS
        }
        return replace(self, settings=structs.replace(pinned(self.settings), ranges=range_table(ranges)))


def open_policy(name: str | Path | PolicyHandle | Planner | None = None) -> PolicyHandle:
    """A policy file, a run folder, a baseline's name, or None for the bundled policy.

    A planner, or `module:callable` that names one, takes the ego among traffic that the bundled policy drives. A
    traffic model drives everybody.
    """
    if isinstance(name, PolicyHandle):
        return name
    if callable(name) or names_planner(name):
        return (
            _users_own(name, name_of(name)) if callable(name) else _users_own(imported(str(name), "planner"), str(name))
        )
    if not isinstance(name, str | os.PathLike | None):
        raise InputError(f"a policy is a file, a run folder, a baseline's name or a planner, not {name!r:.60}")
    baseline = str(name).lower().replace("_", "-")
    if isinstance(name, str) and baseline in BASELINES:
        return PolicyHandle(f"{baseline} (baseline)", SimSettings(), BASELINES[baseline])
    if str(name).rsplit(":", 1)[0].endswith(".py"):
        raise misnamed(str(name), "planner")
    path = policy_path(name)
    if not path.is_file():
        raise InputError(f"{path}: no such policy file; {_OTHER_NAMES}")
    label = "bundled policy" if path == policy_path(None) else f"policy {name}"
    return _load(path, path.stat().st_mtime_ns, label, str(runtime.start().device))


def _users_own(given: Planner, name: str) -> PolicyHandle:
    mark = mark_of(given)
    if isinstance(mark, TrafficModel):
        label = f"model {mark.name or name}"
        return PolicyHandle(label, SimSettings(), Controller.MODEL, model=UserModel(given, mark, label))
    label = f"planner {name} among the bundled policy"
    return replace(open_policy(), label=label, planner=given, ego=Controller.EXTERNAL)


@lru_cache(maxsize=4)
def _load(path: Path, modified: int, label: str, device: str) -> PolicyHandle:
    network, card = load_policy(path)
    label += " (pedestrians and cyclists scripted)" * card.sim.scripted_pedestrians
    return PolicyHandle(label, card.sim, network=network.to(device))
