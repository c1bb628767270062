"""The Python functions that sweep a scenario's parameters and search them for failures."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from shred_learn.experiments.measuring import Playing
from shred_learn.experiments.results import Search, Sweep
from shred_sim.errors import InputError
from shred_sim.outputs import Inputs
from shred_sim.scenario.sources import as_scenario
from shred_studio.api import given_path, warn_of
from shred_studio.export import failures
from shred_studio.safety_api import Parameters, Source, adjusted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from shred_sim.engine.observations.planner import Planner


def sweep(
    scenario: Source,
    grid: Mapping[str, Sequence[float] | str | None],
    policy: "str | Path | Planner | None" = None,
    rollouts: int | None = None,
    seconds: float | None = None,
    *,
    seed: int | None = None,
    parameters: Parameters | None = None,
    threads: int | None = 1,
    resume: bool = False,
    ranks: bool = False,
) -> Sweep:
    """Plays `rollouts` at every point of a grid, which gives each parameter a list of values or "LOW:HIGH:COUNT"."""
    from shred_learn.experiments import sweep as sweeping
    from shred_learn.rollout.policy_handle import open_policy
    from shred_learn.sharing import with_batch

    played = Playing(rollouts, seconds).applied(adjusted(as_scenario(scenario), seed, parameters))
    found = with_batch(lambda batch: sweeping.sweep(played, open_policy(policy), grid, batch), threads, resume, ranks)
    warn_of(found.warnings, stacklevel=3)
    return found


def plot_sweep(found: Sweep, path: str | Path | None = None, figures: Sequence[str] | str | None = None) -> "Figure":
    """A matplotlib figure with a curve or heat map for each of `figures`. A path ends in .png, .svg or .pdf."""
    from shred_studio.render.sweep_plot import USUAL_FIGURES, save_plot, sweep_plot

    if not isinstance(found, Sweep):
        raise InputError(f"expected what sweep returns, got {found!r:.60}")
    plot = sweep_plot(found, USUAL_FIGURES if figures is None else _words(figures))
    if path is not None:
        Inputs(found.scenario.input_files()).check_output(given_path(path))
        save_plot(plot, given_path(path))
    return plot


def search(
    scenario: Source,
    policy: "str | Path | Planner | None" = None,
    budget: int = 200,
    seconds: float | None = None,
    *,
    vary: Sequence[str] | str = (),
    seed: int | None = None,
    parameters: Parameters | None = None,
    threads: int | None = 1,
    resume: bool = False,
    ranks: bool = False,
) -> Search:
    """Spends `budget` rollouts on breaking the scenario's checks. `vary` adds the others' "styles" and "starts"."""
    from shred_learn.experiments import search as searching
    from shred_learn.rollout.policy_handle import open_policy
    from shred_learn.sharing import with_batch

    played = Playing(seconds=seconds).applied(adjusted(as_scenario(scenario), seed, parameters))
    found = with_batch(
        lambda batch: searching.search(played, open_policy(policy), budget, _words(vary), batch), threads, resume, ranks
    )
    warn_of(found.warnings, stacklevel=3)
    return found


def save_failures(found: Search, folder: str | Path, overwrite: bool = False) -> list[Path]:
    """Each distinct failure as a scenario that `check` fails, the worst first."""
    if not isinstance(found, Search):
        raise InputError(f"expected what search returns, got {found!r:.60}")
    return failures.save_failures(found, given_path(folder), overwrite)


def _words(given: object) -> list[str]:
    words = given if isinstance(given, list | tuple | set) else [given] * (given is not None)
    return list(dict.fromkeys(str(word).strip().lower() for word in words))
