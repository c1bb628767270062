"""Every kernel of an environment takes the same tables. This is the one place that lists them."""

from collections import namedtuple
from collections.abc import Mapping
from typing import Any

from torch import Tensor

from shred_sim.engine import action_tables, map_tables, runtime, scenario_tables, state
from shred_sim.engine.kernels.access import Rows, agents_by_column, while_compiling
from shred_sim.engine.observations.planner import PlannerView
from shred_sim.engine.runtime import ti

Words: Any = ti.types.ndarray(ti.i32, ndim=1, needs_grad=False)
Reals: Any = ti.types.ndarray(ti.f32, ndim=1, needs_grad=False)
Field: Any = ti.types.ndarray(ti.i16, ndim=3, needs_grad=False)

_RECORDS = {
    "nodes": map_tables.Node,
    "edges": map_tables.Edge,
    "tiles": map_tables.Tile,
    "controls": map_tables.Control,
    "conflicts": map_tables.Conflict,
    "road_items": map_tables.RoadItem,
    "slots": scenario_tables.Slot,
    "poses": scenario_tables.SpawnPose,
    "targets": scenario_tables.Target,
    "scripts": scenario_tables.ScriptStep,
    "entries": scenario_tables.Entry,
    "authored_actions": action_tables.ActionRow,
    "config": state.KernelConfig,
    "action_inputs": state.ActionInput,
    "scaling": state.ParameterScaling,
    "worlds": state.World,
    "agents": state.Agent,
    "routes": state.RoutePoint,
    "grid": state.GridEntry,
    "queues": state.Queue,
    "finished": state.FinishedEpisode,
    "commands": state.Command,
    "output": state.StepOutput,
    "planner_views": PlannerView,
}


@while_compiling
def named(arrays: Mapping[str, Any]) -> Any:
    """The arrays of a kernel as `s`: those that hold records get their columns' names."""
    tables = dict(arrays)
    for name in arrays.keys() & _RECORDS.keys():
        tables[name] = Rows(_RECORDS[name], arrays[name], by_column=name == "agents" and agents_by_column())
    if "config" in tables:
        tables["config"] = tables["config"][0]
    return namedtuple("Tables", tables)(**tables)


def kernel(body: Any) -> Any:
    """Makes a kernel of `body(s, argument)`, whose outermost loops run in parallel."""
    run_body = ti.func(body)

    @ti.kernel
    def run(
        nodes: Words, edges: Words, tiles: Words, controls: Words, index: Words, field: Field,
        conflicts: Words, road_items: Words, nearest_items: Words,
        slots: Words, poses: Words, targets: Words, costs: Words, scripts: Words, entries: Words,
        authored_actions: Words, config: Words, action_inputs: Words, scaling: Words,
        worlds: Words, agents: Words, routes: Words, grid: Words, cells: Words, queues: Words, finished: Words,
        actions: Words, commands: Words, output: Words, planner_views: Words, observations: Reals,
        argument: ti.i32,
    ):  # fmt: skip
        s = ti.static(named({
            "nodes": nodes, "edges": edges, "tiles": tiles, "controls": controls, "index": index, "field": field,
            "conflicts": conflicts, "road_items": road_items, "nearest_items": nearest_items,
            "slots": slots, "poses": poses, "targets": targets, "costs": costs, "scripts": scripts, "entries": entries,
            "authored_actions": authored_actions, "config": config, "action_inputs": action_inputs, "scaling": scaling,
            "worlds": worlds, "agents": agents, "routes": routes, "grid": grid, "cells": cells, "queues": queues,
            "finished": finished, "actions": actions, "commands": commands, "output": output,
            "planner_views": planner_views, "observations": observations,
        }))  # fmt: skip
        run_body(s, argument)

    return run


_compiled: dict[Any, tuple[Any, Any, Any]] = {}


class Launcher:
    """Launches kernels on one set of tensors, without Taichi's inspection of about 25 µs an argument and call.

    This does what `Kernel.launch_kernel` of Taichi 1.7.4 does for tensors and integers.
    """

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        device = runtime.start().device
        for name, tensor in tensors.items():
            if tensor.device.type != device.type or not tensor.is_contiguous():
                raise ValueError(f"the table {name} must be contiguous, and on {device}")
        self.tensors = dict(tensors)
        self._arguments: list[tuple[tuple[int], int, int, list[int], int]] = []

    def __call__(self, kernel: Any, argument: int = 0) -> None:
        program, source = ti.lang.impl.get_runtime().prog, kernel._primal
        if not self._arguments:
            self._ordered = [self.tensors[parameter.name] for parameter in source.arguments[:-1]]
            self._arguments = [((k,), t.data_ptr(), t.nbytes, list(t.shape), 0) for k, t in enumerate(self._ordered)]
        if kernel not in _compiled or _compiled[kernel][0] is not program:
            built = source.compiled_kernels[source.ensure_compiled(*self._ordered, argument)]
            code = program.compile_kernel(program.config(), program.get_device_caps(), built)
            _compiled[kernel] = program, built, code
        _, built, code = _compiled[kernel]
        context = built.make_launch_context()
        set_array = context.set_arg_external_array_with_shape
        for arguments in self._arguments:
            set_array(*arguments)
        context.set_arg_int((len(self._arguments),), argument)
        program.launch_kernel(code, context)
