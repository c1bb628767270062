"""What commands over many files share: listing them, progress, and naming those that were skipped."""

import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from shred_sim.batch import Batch, Skipped
from shred_sim.outputs import Inputs
from shred_studio.cli import options
from shred_studio.cli.options import notes

if TYPE_CHECKING:
    from shred_sim.scenario.model import Scenario


@contextmanager
def shared(
    device: str, threads: int | None, resume: bool, *policies: str | None, agent_steps: Callable[[], float] = lambda: 0
) -> Iterator[Batch]:
    """Gives a batch that uses every core or rank, and goes on where a killed run stopped.

    Starts the simulator. Put the whole command inside, outputs included. Under torchrun only rank 0 gets there:
    the others work for it. `agent_steps` are those played on one map: a card does not help to prepare many.
    """
    from shred_learn.rollout.job_size import is_small
    from shred_learn.sharing.leader import leading
    from shred_learn.sharing.machine import usable_cores
    from shred_learn.sharing.ranks import join_ranks

    ranks, ending = join_ranks(), None
    if ranks and not ranks.leads:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python would not hear it while it waits for rank 0
        ranks.serve()
        raise typer.Exit()
    if ranks and threads not in (None, 1):
        notes.print("--threads has no effect under torchrun, where each rank uses one core")
    cores = threads or usable_cores()
    device = options.start_backend(device, 1, lambda: not ranks and is_small(agent_steps(), cores, policies))
    with leading(device, threads, ranks, notes.print, journal=True, trust_code=resume) as batch:
        try:
            yield batch
        except typer.Exit as status:  # the run has finished, whatever its verdict
            ending = status
    if ending:
        raise ending


def listed(
    files: Sequence[str] | None,
    batch: Batch,
    tracks: list[Path] | None = None,
    window: str | None = None,
    crop: str | None = None,
    driving_side: options.SideChoice | None = None,
) -> list["Scenario"]:
    """With no files, the named built-in maps."""
    from shred_sim.scenario.sources import scenarios_in
    from shred_sim.scene.formats import BUILTIN, builtin_names

    scenarios = scenarios_in(files or [BUILTIN + name for name in builtin_names()], batch)
    return [options.narrowed(scenario, tracks, window, crop, driving_side) for scenario in scenarios]


def inputs_of(scenarios: Sequence["Scenario"], batch: Batch, *policies: str | None) -> Inputs:
    """A file that could not be read is an input too, and so are those that it names."""
    from shred_learn.baselines import policy_files
    from shred_sim.scenario.sources import files_mentioned

    paths = [path for scenario in scenarios for path in scenario.input_files()]
    paths += [path for policy in policies for path in policy_files(policy)]
    unread = [Path(skipped.source) for skipped in batch.skipped]
    return Inputs([*paths, *unread, *(file for path in unread for file in files_mentioned(path))])


@contextmanager
def progress(batch: Batch, label: str, total: int) -> Iterator[None]:
    with options.progress_bar(label, total) as batch.advance:
        yield


def warn(lines: Iterable[str]) -> None:
    """Each different line once."""
    for line in dict.fromkeys(lines):
        notes.print(line)


def finish(skipped: Sequence[Skipped]) -> None:
    """Call when the results are out. If files were skipped, names them and ends with status 1."""
    if skipped:
        notes.print(f"shred-studio: skipped {len(skipped)} of the inputs, and did the rest:")
        for entry in skipped:
            notes.print(f"  {entry}")
        raise typer.Exit(1)
