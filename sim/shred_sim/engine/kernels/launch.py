"""Every kernel of an environment takes the same tables. This is the one place that lists them."""

from collections import namedtuple
from collections.abc import Callable, Mapping
from functools import partial
from inspect import signature
from typing import Any

from torch import Tensor

from shred_sim.engine import action_tables, map_tables, runtime, scenario_tables, state
from shred_sim.engine.kernel_cache import is_cached
from shred_sim.engine.kernels.access import (
    MOST_CPU_WORDS,
    Rows,
    agents_by_column,
    on_cpu,
    on_one_thread,
    while_compiling,
)
from shred_sim.engine.observations.planner import PlannerView
from shred_sim.engine.runtime import ti
from shred_sim.errors import InputError

_MOST_WORDS = 2**31 - 1  # that an index reaches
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
    tables = {**arrays, "arrays": tuple(arrays.values())}
    for name in arrays.keys() & _RECORDS.keys():
        tables[name] = Rows(_RECORDS[name], arrays[name], by_column=name == "agents" and agents_by_column())
    if "config" in tables:
        tables["config"] = tables["config"][0]
    return namedtuple("Tables", tables)(**tables)


def _taking_tables(body: Any, is_traced: Callable[[], bool] = lambda: True) -> Any:
    """`body(s, argument)` as a function of every table, which is how Taichi has to be given it."""

    def run(
        nodes: Words, edges: Words, tiles: Words, controls: Words, index: Words, field: Field,
        conflicts: Words, road_items: Words, nearest_items: Words,
        slots: Words, poses: Words, targets: Words, costs: Words, scripts: Words, entries: Words,
        authored_actions: Words, config: Words, action_inputs: Words, scaling: Words,
        worlds: Words, agents: Words, routes: Words, grid: Words, cells: Words, queues: Words, finished: Words,
        actions: Words, commands: Words, output: Words, planner_views: Words, observations: Reals,
        argument: ti.i32,
    ):  # fmt: skip
        trace(
            nodes, edges, tiles, controls, index, field, conflicts, road_items, nearest_items,
            slots, poses, targets, costs, scripts, entries, authored_actions, config, action_inputs, scaling,
            worlds, agents, routes, grid, cells, queues, finished,
            actions, commands, output, planner_views, observations, argument,
        )  # fmt: skip

    @while_compiling
    def trace(*arguments: Any) -> None:
        if is_traced():
            body(named(dict(zip(signature(run).parameters, arguments[:-1], strict=False))), arguments[-1])

    return run


def apart(body: Any, if_: Callable[[], bool] = on_cpu) -> Any:
    """Makes `body(s, argument)` callable in kernels, as machine code of its own. It cannot hold a parallel loop.

    Every start turns the cached kernels into machine code, in a time that grows faster than a function's length.
    """
    inlined = ti.func(body)
    called = ti.real_func(_taking_tables(inlined))

    @while_compiling
    def call(s: Any, argument: Any) -> None:
        if if_():
            called.func.compiled = None  # it may be for the back end that ran before
            called(*s.arrays, argument)
        else:
            inlined(s, argument)

    return call


def kernel(body: Any, variant: object = "") -> Any:
    """Makes a kernel of `body(s, argument)`, whose outermost loops run in parallel.

    If several are made of one function, `variant` has to print all that they differ in.
    """
    is_found = partial(is_cached, f"{body.__module__} {body.__name__} {variant}", body.__module__, __name__)
    # A kernel fetches a table's address again after every store. A small function does not, even once it is inlined,
    # which lets the compiler store several features at once.
    return ti.kernel(_taking_tables(apart(body, on_one_thread), lambda: not is_found()))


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
            if tensor.dim() == 1 and len(tensor) > (most := MOST_CPU_WORDS if on_cpu() else _MOST_WORDS):
                raise InputError(
                    f"too many worlds or agents at once: their {name} would take {tensor.nbytes / 2**30:.1f} GB, "
                    f"and the limit is {4 * most / 2**30:.0f}"
                )
        self.tensors = dict(tensors)
        self._contexts: dict[tuple[Any, int], Any] = {}

    def __call__(self, kernel: Any, argument: int = 0) -> None:
        program, source = ti.lang.impl.get_runtime().prog, kernel._primal
        if kernel not in _compiled or _compiled[kernel][0] is not program:
            built = source.compiled_kernels[source.ensure_compiled(*self._ordered(source), argument)]
            code = program.compile_kernel(program.config(), program.get_device_caps(), built)
            _compiled[kernel] = program, built, code
        _, built, code = _compiled[kernel]
        context = self._contexts.get((built, argument))
        if context is None:
            context = built.make_launch_context()
            for k, tensor in enumerate(self._ordered(source)):
                context.set_arg_external_array_with_shape((k,), tensor.data_ptr(), tensor.nbytes, list(tensor.shape), 0)
            context.set_arg_int((len(source.arguments) - 1,), argument)
            if on_cpu():  # elsewhere a launch uses it up
                self._contexts[built, argument] = context
        program.launch_kernel(code, context)

    def _ordered(self, source: Any) -> list[Tensor]:
        return [self.tensors[parameter.name] for parameter in source.arguments[:-1]]
