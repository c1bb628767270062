"""The user's code for one run, as every rank is given it."""

from dataclasses import dataclass, field
from typing import Any

from shred_learn.policy.consent import Network, allowed_network
from shred_learn.training.config import TrainConfig
from shred_learn.training.own_rewards import RewardTerm
from shred_learn.user_code import imported
from shred_sim.errors import InputError
from shred_sim.rewards import TERMS


@dataclass(frozen=True)
class OwnCode:
    network: Network | None = None
    terms: dict[str, RewardTerm] = field(default_factory=dict)  # by name; their weights are settings


def network_of(config: TrainConfig, origin: object) -> Network | None:
    """`origin` is the run or policy that names it."""
    try:
        return allowed_network(config.network.own) if config.network.own else None
    except InputError as error:
        raise InputError(f"{origin}: {error}. `train` also takes it as --network") from None


def named_terms(given: list[Any]) -> dict[str, RewardTerm]:
    """Functions, or their names as `module:name`, by the names that they have in the metrics."""
    terms = {}
    for each in given:
        if isinstance(each, str) and each in TERMS:
            raise InputError(f"{each} is a built-in reward term; its weight is among the ranges of docs/reference.md")
        term = imported(each, "reward term") if isinstance(each, str) else each
        if not callable(term):
            raise InputError(f"a reward term is a function or module:name, not {each!r:.60}")
        name = each.replace(":", ".").split(".")[-1] if isinstance(each, str) else getattr(term, "__name__", "")
        if not name.isidentifier():
            raise InputError(f"a reward term needs a name for the metrics; define {each!r:.60} with def")
        if name in TERMS or name in terms:
            raise InputError(f"there is already a {'built-in ' * (name in TERMS)}reward term {name}; rename yours")
        terms[name] = term
    return terms
