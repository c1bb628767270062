"""How users say what their callable is. One without a mark is a planner for a single agent."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import partial
from types import FunctionType
from typing import Any, Literal, TypeVar, overload

from shred_sim.errors import InputError
from shred_sim.scenario.document import Value

Marked = TypeVar("Marked", bound=Callable[..., Any])
Output = Literal["poses", "controls"]
MAX_HISTORY_STEPS = 1001
_MARK = "shred_mark"


@dataclass(frozen=True)
class BatchedPlanner:
    pass


@dataclass(frozen=True)
class TrafficModel:
    gives_poses: bool
    history_steps: int
    name: str | None


def batched(planner: Marked) -> Marked:
    """Marks a planner that takes all its agents in one call: each value has a row for each, and so has its answer."""
    return _marked(planner, BatchedPlanner())


@overload
def traffic_model(model: Marked, *, output: Output = ..., history_steps: int = ..., name: str = ...) -> Marked: ...


@overload
def traffic_model(*, output: Output = ..., history_steps: int = ..., name: str = ...) -> Callable[[Marked], Marked]: ...


def traffic_model(
    model: Any = None, *, output: Output = "poses", history_steps: int = 11, name: str | None = None
) -> Any:
    """Marks a function, a class or a torch module that drives everybody in the policy's place.

    It takes a `TrafficState` and gives each agent's next pose, or with `output="controls"` an acceleration and a
    steering. `name` labels its results.
    """
    gives_poses = Value(output, line=0).choice({"poses": True, "controls": False}, "output")
    history_steps = Value(history_steps, "history_steps", line=0).integer()
    if not 1 <= history_steps <= MAX_HISTORY_STEPS:
        raise InputError(f"history_steps must lie between 1 and {MAX_HISTORY_STEPS}")
    mark = TrafficModel(gives_poses, history_steps, None if name is None else Value(name, "name", line=0).text())
    return partial(_marked, mark=mark) if model is None else _marked(model, mark)


def mark_of(given: object) -> BatchedPlanner | TrafficModel | None:
    mark = getattr(given, _MARK, None)
    if isinstance(mark, BatchedPlanner | TrafficModel):
        return mark
    return mark_of(given.func) if isinstance(given, partial) else None


def name_of(given: object) -> str:
    """Of a function or class, or of an object's class."""
    return getattr(unwrapped(given), "__name__", type(unwrapped(given)).__name__)


def unwrapped(given: object) -> object:
    return unwrapped(given.func) if isinstance(given, partial) else given


def _marked(given: Any, mark: BatchedPlanner | TrafficModel) -> Any:
    if not callable(given):
        raise InputError(f"expected a function, a class or a torch module, got {given!r:.60}")
    marked = given if hasattr(given, "__dict__") and not hasattr(given, "__self__") else partial(given)  # a method
    if vars(marked).get(_MARK, mark) != mark:  # what was marked before stays as it was
        marked = _twin(marked)
    setattr(marked, _MARK, mark)
    return marked


def _twin(given: Any) -> Any:
    """It acts as the given one does, and a module shares its weights."""
    if isinstance(given, type):
        return type(given.__name__, (given,), {"__module__": given.__module__})
    return partial(given) if isinstance(given, FunctionType | partial) else copy(given)
