"""The everyday Python functions. Scenarios are frozen: each edit returns a new one."""

import math
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from shred_sim.batch import Batch, Skipped
from shred_sim.checks import Finding
from shred_sim.engine.compile.members import idle_whatever_the_map
from shred_sim.engine.settings import SimSettings
from shred_sim.errors import InputError, ScenarioWarning
from shred_sim.rollout_files import on_scene
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.actions.references import check_names
from shred_sim.scenario.document import Value
from shred_sim.scenario.forms import RANGES, TYPES
from shred_sim.scenario.model import Agent, Flow, Region, Scenario
from shred_sim.scenario.overlay import scene_of
from shred_sim.scenario.reader import read_scenario
from shred_sim.scenario.scene_keys import with_scene_keys
from shred_sim.scenario.sources import as_scenario, is_yaml, open_scenario, scenarios_in
from shred_sim.scenario.variation import middles, read_parameters, with_parameters, with_ranges
from shred_sim.scenario.writer import save_scenario
from shred_sim.scene.formats.kept import kept_scene
from shred_sim.scene.model import Scene
from shred_studio.editor import edits
from shred_studio.render.overlays import Overlays


def load(
    source: str | Path,
    scene: int | None = None,
    *,
    tracks: Sequence[str | Path] | str | Path | None = None,
    window_s: tuple[float, float] | None = None,
    crop: tuple[float, float, float, float] | None = None,
    driving_side: str | None = None,
) -> Scenario:
    """A scenario YAML, a scene file or `builtin:NAME`."""
    scenario = open_scenario(source, scene)
    no_tracks = isinstance(tracks, list | tuple) and not tracks
    given = {"tracks": None if no_tracks else tracks, "window_s": window_s, "crop": crop, "driving_side": driving_side}
    ref = with_scene_keys(scenario.map, given)
    kept_scene(ref)  # so that a bad file is reported here
    return replace(scenario, map=ref)


def save(scenario: Scenario, path: str | Path) -> None:
    """As YAML. Saving over a scenario keeps its comments."""
    if not is_yaml(given_path(path)) and given_path(path).is_file() and not _holds_scenario(given_path(path)):
        raise InputError(f"{path}: is another kind of file, which saving would replace; end the name with .yaml")
    scenario = as_scenario(scenario)
    check_names(scenario)  # only now, since an action may name one who is added later
    save_scenario(scenario, given_path(path))


def add_agent(scenario: Scenario, **keys: Any) -> Scenario:
    """With the keys that an agent has in YAML. One of the same name is replaced."""
    scenario = as_scenario(scenario)
    agent = Agent.read(given_keys(keys, scenario), edits.free_number(scenario, "agent", len(scenario.agents) + 1))
    return _checked(edits.put(scenario, agent), agent.name)


def add_region(scenario: Scenario, **keys: Any) -> Scenario:
    """With the keys that a region has in YAML. One of the same name is replaced."""
    scenario = as_scenario(scenario)
    region = Region.read(given_keys(keys, scenario), edits.free_number(scenario, "region", len(scenario.regions) + 1))
    return _checked(edits.put(scenario, region), region.name)


def add_flow(scenario: Scenario, **keys: Any) -> Scenario:
    """With the keys that a flow has in YAML; `from` may be spelled `from_`. One of the same name is replaced."""
    scenario, keys = as_scenario(scenario), {name.removesuffix("_"): value for name, value in keys.items()}
    flow = Flow.read(given_keys(keys, scenario), edits.free_number(scenario, "flow", len(scenario.flows) + 1))
    return _checked(edits.put(scenario, flow), flow.name)


def set_range(scenario: Scenario, owner: str, name: str, low: float | str, high: float | str | None = None) -> Scenario:
    """`owner` is the name of a region, agent or flow, or a type."""
    scenario = as_scenario(scenario)
    member = edits.find(scenario, owner)
    found = member or Value(owner, line=0).choice(TYPES, "region, agent or type")
    ranges = RANGES.read(given_keys({str(name): low if high is None else (low, high)}, scenario))
    if not ranges:
        raise InputError(f"{name}: expected a number")
    ((name, values),) = ranges.items()
    return _checked(edits.set_range(scenario, found, name, values), member.name if member else found, name)


def set_parameter(scenario: Scenario, name: str, low: float, high: float | None = None) -> Scenario:
    """Add or change a named parameter. `"$name"` can then stand for any number; one value fixes it."""
    return with_ranges(as_scenario(scenario), read_parameters({name: low if high is None else (low, high)}))


def fan_out(
    scenario: Scenario | str | Path,
    policy: str | os.PathLike[str] | Callable[..., Any] | None = None,
    rollouts: int | None = None,
    seconds: float | None = None,
    vary_start: bool = False,
    *,
    parameters: Mapping[str, float | tuple[float, float]] | None = None,
    scene: Scene | None = None,
) -> Rollouts:
    """Futures from one start. Goals, ranges and actions are drawn anew for each; with `vary_start`, the start too.

    `rollouts` and `seconds` are by default the scenario's, or else 32 and 8. `parameters` fixes or narrows some.
    """
    from shred_learn.rollout import fanout

    how = {"rollouts": rollouts, "seconds": seconds, "vary_start": vary_start}
    scenario = with_parameters(as_scenario(scenario), {} if parameters is None else parameters)
    futures = fanout.fan_out(scenario, policy, scene=scene, **how)  # type: ignore[arg-type]
    warn_of(futures.warnings, stacklevel=3)
    return futures


def check_map(scenario: Scenario | str | Path) -> list[Finding]:
    """What `shred-studio info` finds in the scenario's map and log. Each has `kind`, `x`, `y`, `subject` and `text`."""
    return Overlays(scene_of(as_scenario(scenario))).findings


def score(scenario: Scenario, rollouts: Rollouts, edition: int = 2024) -> dict[str, Any]:
    """The driving test's figures by type, the incidents, the ego's safety, and after a log start its realism."""
    from shred_learn.evaluation.incidents import find_incidents
    from shred_learn.evaluation.outcomes import count_outcomes, summarise
    from shred_learn.evaluation.realism import logged_poses, score_scene, why_incomparable
    from shred_learn.evaluation.safety import safety_table
    from shred_learn.evaluation.safety.summary import has_ego, summarise_safety
    from shred_learn.evaluation.wosac.editions import EDITIONS

    edition = Value(edition, line=0).choice({str(year): year for year in EDITIONS}, "edition")
    scenario = as_scenario(scenario)
    scene = scene_of(scenario)
    rollouts = played_on(rollouts, scene)
    figures: dict[str, Any] = dict(summarise(count_outcomes(rollouts, scene.map)))
    figures |= {"incidents": find_incidents(rollouts), "warnings": rollouts.warnings}
    if has_ego(rollouts, scenario):
        figures["safety"] = summarise_safety(safety_table(rollouts, scenario))
    log = scene.log
    has_future = log and log.steps > log.current_step + 1 and len(log.present) and rollouts.steps
    if has_future and not why_incomparable(scene, rollouts):
        realism = score_scene(scene, logged_poses(scene, rollouts), edition).figures
        figures["realism"] = {name: None if math.isnan(value) else value for name, value in realism.items()}
    return figures


def score_traffic(
    policy: str | Path | None = None,
    only: Sequence[str] | str = (),
    scenes: Sequence[Scenario | str | Path] | Scenario | str | Path = (),
    *,
    seed: int = 0,
    threads: int | None = 1,
    resume: bool = False,
    ranks: bool = False,
) -> dict[str, Any]:
    """What `shred-studio eval traffic --json` prints. `only` names set-ups, and `scenes` logs or their folders."""
    from shred_learn.evaluation.traffic.report import TrafficReport, chosen_setups, traffic_test
    from shred_learn.evaluation.traffic.setups import Stage
    from shred_learn.rollout.policy_handle import open_policy
    from shred_learn.sharing import with_batch

    def job(batch: Batch) -> tuple[TrafficReport, list[Skipped]]:
        logged: list[Scenario] = []
        for given in one_or_many(scenes):
            logged += [given] if isinstance(given, Scenario) else scenarios_in([str(given_path(given))], batch)
        names = chosen_setups(map(str, one_or_many(only)), bool(logged))
        stage = Stage(open_policy(policy), Value(seed, "seed", line=0).integer())
        return traffic_test(stage, names, logged, batch), batch.skipped

    report, skipped = with_batch(job, threads, resume, ranks)
    warn_of([*report.warnings, *skipped], stacklevel=3)
    return report | {"skipped": [asdict(entry) for entry in skipped]}


def warn_of(lines: Iterable[object], stacklevel: int) -> None:
    for line in lines:
        warnings.warn(str(line), ScenarioWarning, stacklevel)


def given_keys(keys: object, scenario: Scenario) -> Value:
    return Value(keys, line=0, parameters=middles(scenario.parameters))


def _checked(scenario: Scenario, owner: object, key: str | None = None) -> Scenario:
    """Warn, at the caller's line, of what it has just set to no effect."""
    remarks = idle_whatever_the_map(scenario, SimSettings(), owner)
    warn_of((remark for remark in remarks if key in (None, remark.key)), stacklevel=4)
    return scenario


def _holds_scenario(path: Path) -> bool:
    try:
        read_scenario(path)
    except InputError:
        return False
    return True


def given_path(given: object) -> Path:
    if not isinstance(given, str | os.PathLike) or "\0" in str(given):
        raise InputError(f"expected a path, got {given!r:.60}")
    return Path(given).expanduser()


def one_or_many(given: Any) -> list[Any]:
    """Also of a generator, such as a folder's `glob`."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]


def as_rollouts(given: object) -> Rollouts:
    if not isinstance(given, Rollouts):
        raise InputError(f"expected the rollouts that fan_out or load_rollouts returns, got {given!r:.60}")
    return given


def played_on(given: object, scene: Scene) -> Rollouts:
    return on_scene(as_rollouts(given), scene)
