"""Settings as the tables that kernels read."""

import numpy as np
from msgspec import structs

from shred_sim.engine.compile.compiled_scenario import identity_of
from shred_sim.engine.observations.layout import layout_of
from shred_sim.engine.settings import SimSettings, TrainingRandomization
from shred_sim.engine.state import ActionInput, KernelConfig, ParameterScaling
from shred_sim.scenario.parameters import PARAMETERS
from shred_sim.scene.model import ROAD_USERS

_OF_START = ("start_speed_mps", "company_chance")


def kernel_config(settings: SimSettings, training: TrainingRandomization | None, **sizes: int) -> np.ndarray:
    """A setting fills the column of its name. What only training sets is otherwise 0."""
    config = KernelConfig.zeros(1)
    given = structs.asdict(settings) | (structs.asdict(training) if training else {}) | sizes
    for name in given.keys() & KernelConfig.declared.keys():
        config[name] = given[name]
    config["training"], config["penalty_scale"] = training is not None, 1.0
    config["capped_as_vehicles"], config["paid_as_vehicles"] = settings.capped_as_vehicles, settings.paid_as_vehicles
    config["perceives"] = settings.observation == "laptop" or settings.shaping
    config["parameter_streams"] = [identity_of("parameter", name) for name in PARAMETERS]
    config["parameter_of_start"] = [p.group == "size" or p.name in _OF_START for p in PARAMETERS.values()]
    return config


def action_inputs(settings: SimSettings) -> np.ndarray:
    """(types, actions)."""
    grids = [settings.action_grid(kind) for kind in ROAD_USERS]
    table = ActionInput.zeros((len(grids), max(grid.size for grid in grids)))
    for inputs, grid in zip(table, grids, strict=True):
        moves = len(grid.longitudinal) * len(grid.lateral)
        inputs["longitudinal"][:moves] = np.repeat(grid.longitudinal, len(grid.lateral))
        inputs["lateral"][:moves] = np.tile(grid.lateral, len(grid.longitudinal))
        inputs["stop"][moves : moves + grid.stop] = 1
        if grid.signals:
            inputs["signal"][grid.signal_actions] = 1, -1
    return table


def parameter_scaling(settings: SimSettings) -> np.ndarray:
    """By type: the factor and offset that map each observed range to [-1, 1], and a fixed value to 0."""
    table = ParameterScaling.zeros(len(ROAD_USERS))
    observed = [name for name in layout_of(settings).ego.names if name in PARAMETERS]
    for row, kind in enumerate(ROAD_USERS):
        ranges, trained = settings.observed(kind), settings.trained(kind).values()
        table["least"][row], table["most"][row] = tuple(r.low for r in trained), tuple(r.high for r in trained)
        for name in (name for name in observed if ranges[name].low < ranges[name].high):
            low, high = ranges[name].low, ranges[name].high
            table["factor"][name][row], table["offset"][name][row] = 2 / (high - low), -(high + low) / (high - low)
    return table
