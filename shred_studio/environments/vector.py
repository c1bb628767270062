"""One agent in each of many worlds, for Gymnasium. All are stepped by one call of the simulator."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from shred_learn.rollout.driving import DrivenWorlds, Start
from shred_learn.rollout.fanout import steps_in
from shred_learn.rollout.policy_handle import open_policy
from shred_learn.rollout.preparing import scenes_of, with_external
from shred_sim.engine.starts import start_remarks
from shred_sim.errors import InputError, unknown
from shred_sim.events import Event
from shred_sim.scenario.document import Value
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.sources import as_scenario, scenarios_in
from shred_sim.scene.model import AgentType
from shred_studio.api import warn_of
from shred_studio.environments.spaces import ObservationKind, Observer, SeedStream, action_space, episode_seconds

Source = Scenario | str | Path
MAX_ENVS = 65_536
_PLACING_TRIES = 20  # seeds, if a drawn one leaves no room for the ego
_EVENT_NAMES = [event.name.lower() for event in Event]
_EVENT_FLAGS = np.array(list(Event))[:, None]


class DrivingVectorEnv(VectorEnv[Any, np.ndarray, np.ndarray]):
    """Each environment plays as a `DrivingEnv` does. After its episode has ended, its next step resets it, or with
    `autoreset_mode="SameStep"` the step that ends it.

    Environment k plays scenario k, counting round the list. If there are more scenarios than environments, each
    episode moves it on by `num_envs`.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012 (as Gymnasium declares it)

    def __init__(
        self,
        scenarios: Iterable[Source] | Source,
        num_envs: int | None = None,
        ego: str | None = None,
        seconds: float | None = None,
        *,
        policy: str | Path | Callable[..., Any] | None = None,
        observation: ObservationKind = "named",
        include: Sequence[str] | str = (),
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        self.metadata = {"autoreset_mode": _autoreset_mode(autoreset_mode)}
        given = _listed(scenarios)
        self.num_envs = len(given) if num_envs is None else Value(num_envs, "num_envs", line=0).integer()
        if not 1 <= self.num_envs <= MAX_ENVS:
            raise InputError(f"num_envs must lie between 1 and {MAX_ENVS:,}")
        scenes, names = scenes_of(given), [] if ego is None else [Value(ego, "ego", line=0).text()]
        self.scenarios = [with_external(scenario, scene, names) for scenario, scene in zip(given, scenes, strict=True)]
        self._streams = [SeedStream() for _ in range(self.num_envs)]
        self._seed, self._scenario = np.zeros(self.num_envs, np.int64), np.arange(self.num_envs) % len(given)
        starts = [Start(number, given[number].seed) for number in self._scenario.tolist()]
        steps = steps_in(episode_seconds(given, seconds))
        self._worlds = DrivenWorlds(self.scenarios, scenes, open_policy(policy), starts, steps)
        self._observer, self._has_reset = Observer(observation, self._worlds, include), False
        self.feature_names = self._worlds.env.layout.names()
        self.single_observation_space, self.single_action_space = self._observer.space(), action_space(self._ego_type())
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        warn_of(self._warnings(), stacklevel=3)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """One seed N stands for N, N + 1 and so on. `options={"reset_mask": …}` resets only some."""
        seeds, chosen = self._seeds_for(seed), self._reset_mask(options)
        self._start({k: seeds[k] for k in np.flatnonzero(chosen).tolist()})
        super().reset(seed=None if seeds[0] is None else int(seeds[0]))
        self._has_reset = True
        return self._observer.of_all(), self._infos({}, chosen)

    def step(self, actions: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if not self._has_reset:
            raise InputError("call reset before the first step")
        ended = ~self._worlds.running
        done = self._worlds.step(self._commands(actions, ended))
        events, final = dict(zip(_EVENT_NAMES, (done.events & _EVENT_FLAGS) > 0, strict=True)), {}
        if self.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP:
            ended = done.terminated | done.truncated
            final = self._final_infos(events, ended) if ended.any() else {}
            events = {name: happened & ~ended for name, happened in events.items()}
        self._start(dict.fromkeys(np.flatnonzero(ended).tolist()))
        infos = self._infos(events, np.ones(self.num_envs, bool)) | final
        return self._observer.of_all(), done.reward, done.terminated, done.truncated, infos

    def _final_infos(self, events: dict[str, np.ndarray], ended: np.ndarray) -> dict[str, Any]:
        """The last observation and info of each episode that has ended. Call before the next ones start."""
        seen, last_seen = self._observer.by_row(), np.full(self.num_envs, None, object)
        for k in np.flatnonzero(ended):
            last_seen[k] = seen[k]
        final = {"final_obs": last_seen, "final_info": self._infos(events, ended)}
        return final | {f"_{name}": ended for name in final}

    def _start(self, seeds: Mapping[int, int | None]) -> None:
        count, worlds = len(self.scenarios), list(seeds)
        if count > self.num_envs:  # a given seed starts the round again, so that it always plays the same
            for k, seed in seeds.items():
                goes_on = self._has_reset and seed is None
                self._scenario[k] = (self._scenario[k] + self.num_envs) % count if goes_on else k
        for attempt in range(_PLACING_TRIES):
            if not worlds:
                return
            self._seed[worlds] = [self._streams[k].next(None if attempt else seeds[k]) for k in worlds]
            self._worlds.reset({k: Start(int(self._scenario[k]), int(self._seed[k])) for k in worlds})
            worlds = [k for k in worlds if not self._worlds.running[k]]
        if worlds:
            name = self.scenarios[self._scenario[worlds[0]]].describe()
            raise InputError(f"{name}: the ego could not be placed with any of {_PLACING_TRIES} seeds")

    def _reset_mask(self, options: Any) -> np.ndarray:
        if options is not None and not (isinstance(options, Mapping) and set(options) <= {"reset_mask"}):
            raise InputError(f"the only option is reset_mask, not {options!r:.60}")
        if not options or not self._has_reset:
            return np.ones(self.num_envs, bool)
        mask = np.array(options["reset_mask"], object)
        if mask.shape != (self.num_envs,) or not all(isinstance(value, bool | np.bool) for value in mask):
            raise InputError(f"reset_mask needs True or False for each of the {self.num_envs} environments")
        return mask.astype(bool)

    def _seeds_for(self, seed: Any) -> list[Any]:
        given = Value(seed, "seed", line=0)
        if seed is None or not given.is_list:
            return [None if seed is None else given.integer() + k for k in range(self.num_envs)]
        if len(seed) != self.num_envs:
            raise InputError(f"expected one seed, or one for each of the {self.num_envs} environments")
        return list(seed)

    def _commands(self, actions: Any, unused: np.ndarray) -> np.ndarray:
        with suppress(TypeError, ValueError, RuntimeError):
            commands = np.asarray(actions)
            fits = commands.shape == (self.num_envs, 2) and commands.dtype.kind in "fiu"
            if fits and (np.isfinite(commands) | unused[:, None]).all():
                return commands
        raise InputError(
            f"expected finite accelerations and steerings of shape ({self.num_envs}, 2), not {actions!r:.60}"
        )

    def _infos(self, events: dict[str, np.ndarray], among: np.ndarray) -> dict[str, Any]:
        """Gymnasium wants a mask beside each key."""
        infos = events | {"seed": self._seed.copy(), "scenario": self._scenario.copy()}
        return infos | {f"_{name}": among for name in infos}

    def _ego_type(self) -> AgentType:
        kinds = set()
        for scenario, compiled in zip(self.scenarios, self._worlds.env.scenarios, strict=False):
            if len(compiled.externals) != 1:
                raise InputError(f"{scenario.describe()}: DrivingVectorEnv drives exactly one agent in each scenario")
            kinds.add(compiled.specs[compiled.externals[0]].type)
        if AgentType.PEDESTRIAN in kinds and len(kinds) > 1:
            raise InputError("pedestrians take other actions than the rest, so all of the egos must be, or none")
        return kinds.pop()

    def _warnings(self) -> list[str]:
        env, lines = self._worlds.env, []
        for number, scenario in enumerate(self.scenarios):
            compiled = env.scenarios[env.episodes[number].scenario if number < self.num_envs else number]
            remarks = start_remarks(compiled, env.agents.read(number)) if number < self.num_envs else []
            lines += [f"{scenario.describe()}: {remark}" for remark in (*remarks, *compiled.remarks)]
        return list(dict.fromkeys(lines))


def _autoreset_mode(given: AutoresetMode | str) -> AutoresetMode:
    modes = {mode.value: mode for mode in (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP)}
    name = given.value if isinstance(given, AutoresetMode) else str(given)
    if name not in modes:
        raise InputError(unknown("autoreset_mode", name, modes))
    return modes[name]


def _listed(scenarios: Iterable[Source] | Source) -> list[Scenario]:
    """A folder or a shard stands for all that it holds."""
    is_one = isinstance(scenarios, Scenario | str | os.PathLike) or not isinstance(scenarios, Iterable)
    sources: list[Any] = [scenarios] if is_one else list(scenarios)  # type: ignore[arg-type]
    found = []
    for source in sources:
        found += scenarios_in([os.fspath(source)]) if isinstance(source, str | os.PathLike) else [as_scenario(source)]
    if not found:
        raise InputError("DrivingVectorEnv needs at least one scenario")
    return found
