"""Policy files: safetensors with the card as metadata, so that opening one runs no code."""

from pathlib import Path

import msgspec
import torch
from safetensors.torch import load, save

from shred_learn.policy.card import METADATA_KEY, PolicyCard, read_card
from shred_learn.policy.network import Policy
from shred_learn.policy.own_network import OwnPolicy
from shred_sim.engine.observations.layout import pinned
from shred_sim.engine.settings import SimSettings
from shred_sim.errors import InputError
from shred_sim.files import write_whole
from shred_sim.scene.model import ROAD_USERS


def save_policy(path: Path, policy: Policy, card: PolicyCard) -> None:
    tensors = {name: tensor.detach().cpu().clone() for name, tensor in policy.state_dict().items()}
    card = msgspec.structs.replace(card, sim=pinned(card.sim))
    write_whole(path, save(tensors, {METADATA_KEY: msgspec.json.encode(card).decode()}))


def load_policy(path: Path) -> tuple[Policy, PolicyCard]:
    card = read_card(path)
    if card.network.own:
        return _load_own(path, card), card
    with torch.device("meta"):  # check the shapes before the card's sizes can claim any memory
        policy = Policy(card.sim, card.network)
    load_weights(policy, path, assign=True)
    return policy, card


def _load_own(path: Path, card: PolicyCard) -> Policy:
    try:
        with torch.random.fork_rng(devices=[]):  # its first weights are drawn, which must disturb no training
            policy = OwnPolicy(card.sim, card.network)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    load_weights(policy, path)
    return policy


def check_same_meaning(path: Path, stored: SimSettings, wanted: SimSettings) -> None:
    """Weights may fit a network by their shapes, and yet be for other inputs or outputs."""
    if pinned(stored).features != pinned(wanted).features:
        raise InputError(f"{path}: was trained on other features, or on these in another order")
    if any(stored.action_grid(kind) != wanted.action_grid(kind) for kind in ROAD_USERS):
        raise InputError(f"{path}: was trained with other actions")


def load_weights(policy: Policy, path: Path, assign: bool = False) -> None:
    tensors = load(path.read_bytes())  # not mapped, which on Windows would keep the next checkpoint from replacing it
    wanted = policy.state_dict()
    for name in sorted(tensors.keys() | wanted.keys()):
        shapes = [tuple(group[name].shape) if name in group else "absent" for group in (tensors, wanted)]
        if shapes[0] != shapes[1]:
            raise InputError(f"{path}: does not fit the network: {name} is {shapes[0]} but must be {shapes[1]}")
        if not tensors[name].isfinite().all():
            raise InputError(f"{path}: {name} holds a value that is not a finite number")
    policy.load_state_dict({name: tensor.float() for name, tensor in tensors.items()}, assign=assign)
