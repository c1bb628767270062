"""What a planner is told only if it asks: who is who, the last second, and the map around it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from functools import cached_property, partial
from typing import Any, NoReturn, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from shred_sim.engine.compile.compiled_scenario import CompiledScenario
from shred_sim.engine.observations import road
from shred_sim.engine.observations.past import Past, logged_past, was_in_sight
from shred_sim.engine.observations.planner import FIRST_FLOW_ID, OTHERS, Observation
from shred_sim.errors import unknown

HISTORY = 11  # steps, of which the last is now

Key = TypeVar("Key")
Column = tuple[tuple[int, ...], type]  # the shape of one agent's value, and its type
_SERIES: dict[str, Column] = {
    "position": ((HISTORY, 2), float),
    "heading": ((HISTORY,), float),
    "speed": ((HISTORY,), float),
    "valid": ((HISTORY,), bool),
}
GROUPS: dict[str, dict[str, Column]] = {
    "ids": {"id": ((1,), int), "others_id": ((OTHERS,), int)},
    "history": {f"history_{name}": column for name, column in _SERIES.items()}
    | {f"others_history_{name}": ((OTHERS, *shape), dtype) for name, (shape, dtype) in _SERIES.items()},
    "map": {"z": ((1,), float)}
    | {name: ((road.NEAREST[road.kind_of(name)], *shape), dtype) for name, (shape, dtype) in road.COLUMNS.items()},
}


def rows_by(keys: Iterable[Key]) -> Iterator[tuple[Key, np.ndarray]]:
    """Each distinct key, and where it stands."""
    rows: dict[Key, list[int]] = {}
    for row, key in enumerate(keys):
        rows.setdefault(key, []).append(row)
    return ((key, np.array(own)) for key, own in rows.items())


def source_ids(scenario: CompiledScenario, ids: np.ndarray) -> np.ndarray:
    """As the rollouts name those agents; empty for -1."""

    def name(agent: int) -> str:
        if agent < FIRST_FLOW_ID:
            return scenario.specs[agent].source_id if agent >= 0 else ""
        number, entry = divmod(agent - FIRST_FLOW_ID, len(scenario.entry_specs))
        return scenario.entry_specs[entry].agent(number + 1).source_id

    distinct, places = np.unique(ids, return_inverse=True)
    return np.array([name(agent) for agent in distinct.tolist()], object)[places.reshape(ids.shape)]


class Extras:
    """Of many agents at one step. Each value is worked out when it is first asked for, for all of them at once."""

    def __init__(
        self, views: Sequence[np.ndarray], scenarios: np.ndarray, origin: np.ndarray, world: np.ndarray
    ) -> None:
        """`views` are those of the last steps, the newest last. The others have each row's own."""
        self._views, self._now, self._scenarios, self._origin, self._world = views, views[-1], scenarios, origin, world
        self._found: Observation = {}

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._found:
            self._found |= MAKERS[name](self)
        return self._found[name]

    def _who(self) -> Observation:
        now = self._now
        ids = {"id": now["id"][:, None].astype(int), "others_id": now["others_id"].astype(int)}
        return ids | {"world": self._world.copy(), "present": now["present"] > 0}

    def _names(self) -> Observation:
        own, others = np.empty(len(self._now), object), np.empty((len(self._now), OTHERS), object)
        for scenario, rows in rows_by(self._scenarios):
            own[rows] = source_ids(scenario, self._now["id"][rows])
            others[rows] = source_ids(scenario, self._now["others_id"][rows])
        return {"source_id": own, "others_source_id": others}

    def _height(self) -> Observation:
        origin_m = np.array([scenario.map.frame.origin[2] for scenario in self._scenarios])
        return {"z": (self._now["z"] + origin_m)[:, None]}

    def _road(self, kind: str) -> Observation:
        now, xy = self._now, self._now["position"] + self._origin
        names = [name for name in road.COLUMNS if road.kind_of(name) == kind]
        found = {name: road.padding(name, len(now), road.NEAREST[kind]) for name in names}
        for arrays, rows in rows_by(map(road.road_arrays, self._scenarios)):
            for name, values in arrays.around(kind, xy[rows], now["tick"][rows], now["clock"][rows]).items():
                found[name][rows, : values.shape[1]] = values
        return found

    def _own_history(self) -> Observation:
        found = _blank_history(len(self._now), 1)
        for step, views, rows in self._steps():
            own = views[rows]
            values = own["position"] + self._origin[rows], own["heading"], own["speed"], own["present"]
            _put(found, (rows, 0, step), *values)
        for row, past, _ in self._logged:
            self._put_logged(found, row, past, self._now["id"][row : row + 1], np.ones((1, HISTORY - 1), bool))
        return {f"history_{name}": values[:, 0] for name, values in found.items()}

    def _others_history(self) -> Observation:
        """Each was seen at a step if it was listed then."""
        found, ids = _blank_history(len(self._now), OTHERS), self._now["others_id"]
        for step, views, rows in self._steps():
            same = ids[rows, :, None] == views["others_id"][rows, None]
            listed, other = np.nonzero(same.any(axis=2) & (ids[rows] >= 0))
            viewer = rows[listed]
            then = viewer, same.argmax(axis=2)[listed, other]
            xy = views["others_position"].reshape(-1, OTHERS, 2)[then] + self._origin[viewer]
            _put(found, (viewer, other, step), xy, views["others_heading"][then], views["others_speed"][then])
        for row, past, in_sight in self._logged:
            at_start = self._views[-1 - self._now["tick"][row]]["others_id"][row]
            known = (ids[row] >= 0) & (ids[row] < FIRST_FLOW_ID) & np.isin(ids[row], at_start)
            slots = np.where(known, ids[row], 0)
            self._put_logged(found, row, past, slots, in_sight[slots] & known[:, None])
        return {f"others_history_{name}": values for name, values in found.items()}

    def _steps(self) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each step's place in the history, its views, and the rows whose episode had begun by then."""
        for back, views in enumerate(reversed(self._views)):
            yield HISTORY - 1 - back, views, np.flatnonzero(self._now["tick"] >= back)

    @cached_property
    def _logged(self) -> list[tuple[int, Past, np.ndarray]]:
        """The rows whose history reaches back into a log, with its past and whom they could see in it."""
        young = np.flatnonzero((self._now["tick"] < HISTORY - 1) & (self._now["present"] > 0)).tolist()
        pasts = {row: _past(self._scenarios[row]) for row in young if self._scenarios[row].from_log}
        return [(row, past, in_sight[self._now["id"][row]]) for row, (past, in_sight) in pasts.items()]

    def _put_logged(self, found: Observation, row: int, past: Past, slots: np.ndarray, seen: np.ndarray) -> None:
        tick = self._now["tick"][row]
        agent, step = np.nonzero((past.valid[slots] & seen)[:, tick:])
        then = slots[agent], step + tick
        _put(found, (row, agent, step), past.position[then][:, :2], past.heading[then], past.speed[then])


def _blank_history(rows: int, agents: int) -> Observation:
    return {name: np.zeros((rows, agents, *shape), dtype) for name, (shape, dtype) in _SERIES.items()}


def _put(history: Observation, where: Any, xy: Any, heading: Any, speed: Any, valid: Any = True) -> None:
    for name, values in zip(_SERIES, (xy, heading, speed, valid), strict=True):
        history[name][where] = values


_pasts: WeakKeyDictionary[CompiledScenario, tuple[Past, dict[int, np.ndarray]]] = WeakKeyDictionary()


def _past(scenario: CompiledScenario) -> tuple[Past, dict[int, np.ndarray]]:
    """The log's past, and whom each external agent could see in it."""
    if scenario not in _pasts:
        in_sight = {slot: was_in_sight(scenario, slot, HISTORY - 1) for slot in scenario.externals}
        _pasts[scenario] = logged_past(scenario, HISTORY - 1), in_sight
    return _pasts[scenario]


MAKERS: dict[str, Callable[[Extras], Observation]] = {
    **dict.fromkeys(("id", "others_id", "world", "present"), Extras._who),
    **dict.fromkeys(("source_id", "others_source_id"), Extras._names),
    **{f"history_{name}": Extras._own_history for name in _SERIES},
    **{f"others_history_{name}": Extras._others_history for name in _SERIES},
    "z": Extras._height,
    **{name: partial(Extras._road, kind=road.kind_of(name)) for name in road.COLUMNS},
}


class Seen(dict[str, np.ndarray]):
    """A planner's observation. It lists the keys of an environment's space, and also answers to those of `Extras`."""

    __slots__ = ("_extras", "_rows")

    def __init__(self, listed: Any, extras: Extras, rows: int | slice | np.ndarray = slice(None)) -> None:
        super().__init__(listed)
        self._extras, self._rows = extras, rows

    def __missing__(self, name: str) -> Any:
        if name not in MAKERS:
            raise KeyError(unknown("key", name, dict.fromkeys([*self, *MAKERS])))
        return self._extras[name][self._rows]

    def __getattr__(self, name: str) -> NoReturn:
        hint = "a planner is given a dict, and a model of all the traffic needs the mark shred.traffic_model"
        raise AttributeError(f"an observation has no attribute '{name}': {hint}")

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in MAKERS

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def copy(self) -> "Seen":
        return Seen(self, self._extras, self._rows)

    __copy__ = copy

    def __deepcopy__(self, memo: dict[int, Any]) -> "Seen":
        return Seen(deepcopy(dict(self), memo), self._extras, self._rows)

    def __reduce__(self) -> tuple[Any, ...]:
        """It is pickled as a plain dict of what is listed."""
        return dict, (dict(self),)
