"""What a policy file says about itself. Readable without torch, so that the window can show it."""

import os
import re
from pathlib import Path
from typing import Annotated

import msgspec
from safetensors import SafetensorError, safe_open

from shred_learn.policy.migration import from_version_1
from shred_learn.user_code import NAME_PATTERN
from shred_sim.engine.observations.layout import layout_of
from shred_sim.engine.settings import SimSettings
from shred_sim.errors import InputError
from shred_sim.files import asset

VERSION = 2
METADATA_KEY = "shred_policy"
RUN_POLICY = "policy.safetensors"
PAPER_SMALL = "paper-small"  # the run of that preset that comes with the package

Width = Annotated[int, msgspec.Meta(ge=1, le=8192)]
Widths = Annotated[tuple[Width, ...], msgspec.Meta(max_length=8)]


class NetworkSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    ego: Annotated[Widths, msgspec.Meta(min_length=1)] = (64,)  # layers of the ego's encoder
    items: Annotated[Widths, msgspec.Meta(min_length=1)] = (32, 32)  # layers of each set's encoder, before pooling
    shared: Widths = (128,)  # layers over the joined encodings
    trunk: Widths = (128,)  # each type's own layers before its LSTM
    memory: Width = 32  # the LSTM
    skip: bool = True  # the heads see the trunk beside the LSTM, which then reads only `memory` of its units
    own: Annotated[str, msgspec.Meta(pattern=NAME_PATTERN, max_length=200)] | None = None  # the user's, in place of it


class PolicyCard(msgspec.Struct, frozen=True):
    sim: SimSettings
    network: NetworkSettings
    preset: str = ""
    steps: int = 0  # agent-steps of training, including those of the policy that it started from
    seconds: float = 0.0
    version: int = VERSION


class _Versioned(msgspec.Struct):
    version: int


def same_class(first: str, second: str) -> bool:
    """Whether two names of the form `module:Class` differ at most by their modules."""
    return re.split("[:.]", first)[-1] == re.split("[:.]", second)[-1]


def policy_path(name: str | os.PathLike[str] | None) -> Path:
    """A policy file, the one in a run folder, or one of the package's. A user's own `paper-small` comes first."""
    if name is None or str(name) == "bundled":
        return asset("policy.safetensors")
    if name == PAPER_SMALL and not Path(name).exists():
        return asset(PAPER_SMALL, RUN_POLICY)
    return Path(name, RUN_POLICY) if Path(name).is_dir() else Path(name)


def read_card(path: Path) -> PolicyCard:
    if not path.is_file():
        raise InputError(f"{path}: no such policy file")
    try:
        with safe_open(path, "numpy") as file:
            text = (file.metadata() or {}).get(METADATA_KEY)
        if text is None:
            raise InputError(f"{path}: holds tensors, but not a Shred Studio policy")
        version = msgspec.json.decode(text, type=_Versioned).version
        if version > VERSION:
            raise InputError(f"{path}: policy version {version} is newer than this Shred Studio reads; upgrade it")
        card = msgspec.json.decode(text, type=PolicyCard)
        if version == 1:
            card = msgspec.structs.replace(card, sim=from_version_1(card.sim), version=VERSION)
        try:
            layout_of(card.sim)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        return card
    except (SafetensorError, msgspec.MsgspecError) as error:
        raise InputError(f"{path}: not a whole policy file ({error})") from None
