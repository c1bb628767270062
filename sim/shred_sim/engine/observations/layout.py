"""Where a policy's features lie in an observation: one flat row of the ego's, then sets padded with zeros."""

from functools import cache
from typing import NamedTuple

from msgspec import structs

from shred_sim.engine.agent_types import TRAITS
from shred_sim.engine.map_tables import ROAD_SEGMENTS, ROAD_SIGNALS
from shred_sim.engine.observations import laptop, paper, paper_small
from shred_sim.engine.observations.laptop import Feature
from shred_sim.engine.settings import SimSettings, range_table
from shred_sim.errors import InputError, unknown
from shred_sim.scenario.parameters import PARAMETERS
from shred_sim.scene.model import ROAD_USERS, AgentType

_DECLARED = {
    "laptop": {"ego": laptop.EGO, "others": laptop.OTHERS},
    "paper": {"ego": paper.EGO, "others": paper.OTHERS, "segments": paper.SEGMENTS, "signals": paper.SIGNALS},
    "paper-small": {
        "ego": paper_small.EGO,
        "others": paper_small.OTHERS,
        "edges": paper_small.EDGES,
        "lanes": paper_small.LANES,
        "signals": paper_small.SIGNALS,
    },
}
_SLOTS = {
    "paper": {"others": paper.NEIGHBOURS, "segments": ROAD_SEGMENTS, "signals": ROAD_SIGNALS},
    "paper-small": paper_small.SLOTS,
}
_IN_DESIRED_SPEED = ("speed_limit_mps", "speed_factor")


class Block(NamedTuple):
    names: tuple[str, ...]
    features: tuple[Feature, ...]
    items: int
    offset: int

    @property
    def numbers(self) -> int:
        """For each item."""
        return len(self.names)


class Layout:
    def __init__(self, kind: str, blocks: dict[str, Block]) -> None:
        self.kind, self.blocks = kind, blocks
        self.ego, self.others = blocks["ego"], blocks["others"]
        self.sets = list(blocks.values())[1:]
        self.width = sum(block.items * block.numbers for block in blocks.values())

    def names(self) -> list[str]:
        """Of every number in a row."""
        in_sets = [(name, block) for name, block in self.blocks.items() if block is not self.ego]
        listed = (
            f"{name}_{k}_{feature}" for name, block in in_sets for k in range(block.items) for feature in block.names
        )
        return [*self.ego.names, *listed]


def layout_of(settings: SimSettings) -> Layout:
    """One object for all settings that observe alike, so that they share a kernel."""
    declared = _DECLARED[settings.observation]
    for block in settings.features.keys() - declared.keys():
        raise InputError(unknown(f"part of the {settings.observation} observation", block, declared))
    names = tuple(tuple(settings.features.get(block, features)) for block, features in declared.items())
    slots = {"ego": 1} | _SLOTS.get(settings.observation, {"others": settings.neighbours})
    return _layout(settings.observation, names, tuple(slots[block] for block in declared))


@cache
def _layout(kind: str, names: tuple[tuple[str, ...], ...], slots: tuple[int, ...]) -> Layout:
    blocks, offset = {}, 0
    for (block, declared), listed, items in zip(_DECLARED[kind].items(), names, slots, strict=True):
        for name in (name for name in listed if name not in declared):
            raise InputError(f"{block} of the {kind} observation: {unknown('feature', name, declared)}")
        if not listed:
            raise InputError(f"{block} of the {kind} observation needs at least one feature")
        blocks[block] = Block(listed, tuple(declared[name] for name in listed), items, offset)
        offset += items * len(listed)
    return Layout(kind, blocks)


def observed_parameters(settings: SimSettings, kind: AgentType) -> list[str]:
    """Those whose drawn values a policy can tell apart."""
    features = layout_of(settings).ego.names
    names = [name for name in features if name in PARAMETERS]
    if settings.observation == "laptop":
        return [*_IN_DESIRED_SPEED * ("desired_speed" in features), *names]
    ranges = settings.observed(kind)
    return [name for name in names if ranges[name].low < ranges[name].high]


def pinned(settings: SimSettings) -> SimSettings:
    """With nothing left to a default, so that they mean the same in every later version."""
    layout = layout_of(settings)
    scaled = [name for name in layout.ego.names if name in PARAMETERS]
    observed = {kind: {name: settings.observed(kind)[name] for name in scaled} for kind in ROAD_USERS}
    return structs.replace(
        settings,
        features={name: block.names for name, block in layout.blocks.items()},
        actions={kind.label: settings.actions.get(kind.label, TRAITS[kind].actions) for kind in ROAD_USERS},
        ranges=range_table({kind: settings.resolved(kind) for kind in ROAD_USERS}),
        trained_ranges=range_table({kind: settings.trained(kind) for kind in ROAD_USERS}),
        observed_ranges=range_table(observed) if settings.observation != "laptop" else {},
    )
