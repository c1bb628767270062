"""`shred-studio check`."""

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shred_sim.errors import InputError, describe
from shred_studio.cli import batches, options, safety
from shred_studio.cli.options import notes, out
from shred_studio.cli.tables import cell

if TYPE_CHECKING:
    from shred_learn.experiments.check import CheckReport, CheckResult, Verdict
    from shred_learn.rollout.policy_handle import PolicyHandle
    from shred_sim.scenario.model import Scenario

FAILED, BAD_INPUT = 1, 2
_MOST_LISTED = 8

Replay = Callable[["Verdict", "CheckResult"], str]


def check(
    files: Annotated[list[str], typer.Argument(help="Scenario YAML files, or folders of them.", show_default=False)],
    policy: options.PolicyName = None,
    rollouts: options.FanRollouts = None,
    seconds: options.FanSeconds = None,
    parameters: options.Parameters = None,
    seed: options.Seed = None,
    vary_start: options.VaryStart = False,
    junit: Annotated[Path | None, typer.Option(metavar="FILE.xml", help="Also write a JUnit report.")] = None,
    table: safety.TablePath = None,
    device: options.DeviceOption = options.Device.AUTO,
    threads: options.Threads = None,
    resume: options.Resume = False,
    as_json: options.Json = False,
) -> None:
    """Play scenarios and judge their `checks`. Exits with 0 if all hold, 1 if one fails, and 2 on bad input."""
    from shred_learn.experiments.check import check_scenarios, scenarios_to_check
    from shred_learn.experiments.measuring import Playing, parts_of
    from shred_studio.export.junit import save_junit

    with _errors_as_bad_input(), batches.shared(device, threads, resume, policy) as batch:
        listed, unchecked = scenarios_to_check(files, batch)
        scenarios = [options.adjusted(options.with_parameter_options(each, parameters), seed) for each in listed]
        inputs = batches.inputs_of(scenarios, batch, policy)
        safety.check_table_path(table, inputs)
        if junit:
            if junit.suffix.lower() != ".xml":
                raise InputError(f"{junit}: end the JUnit report's name with .xml")
            inputs.check_output(junit)
        playing, handle = Playing(rollouts, seconds, vary_start), _opened(policy)
        with batches.progress(batch, "Checking", len(parts_of(scenarios, playing))):
            report = check_scenarios(scenarios, handle, playing, batch, unchecked)
        words = [word for option in parameters or () for word in ("-p", option)] + ["--vary-start"] * vary_start
        replay = partial(_replay, {scenario.describe(): scenario for scenario in scenarios}, policy, words)
        batches.warn(f"{verdict.source}: {line}" for verdict in report.scenarios for line in verdict.warnings)
        if as_json:
            options.print_json(_with_replays(report, replay))
        else:
            _show(report, replay)
        if junit:
            save_junit(report, partial(_explained, replay), junit)
        if table and report.scenarios:
            report.table.save_csv(table)
        batches.warn(f"{source}: has no checks, and was not played" for source in report.unchecked)
        batches.warn(f"shred-studio: cannot judge {each}" for each in batch.skipped)
    raise typer.Exit(BAD_INPUT if report.skipped else 0 if report.passed else FAILED)


@contextmanager
def _errors_as_bad_input() -> Iterator[None]:
    """Status 1 is kept for a check that fails."""
    try:
        yield
    except (typer.Exit, typer.Abort):
        raise
    except (InputError, OSError) as error:
        notes.print(f"shred-studio: {describe(error)}")
        raise typer.Exit(BAD_INPUT) from None
    except Exception:
        traceback.print_exc(file=sys.stderr)
        raise typer.Exit(BAD_INPUT) from None


def _opened(policy: str | None) -> "PolicyHandle":
    from shred_learn.rollout.policy_handle import open_policy

    try:
        return open_policy(policy)
    except SystemExit:  # its status of 0 would be taken for a pass
        raise InputError(f"the planner {policy} ended the program as it was imported") from None


def _replay(
    scenarios: dict[str, "Scenario"], policy: str | None, words: list[str], verdict: "Verdict", result: "CheckResult"
) -> str:
    from shred_studio.commands import replay_command

    worst = result.failing_rollouts[0]
    how = [*words, "--pick", worst]
    return replay_command(scenarios[verdict.source], verdict.seconds, policy, rollouts=worst + 1, options=how)


def _with_replays(report: "CheckReport", replay: Replay) -> dict[str, Any]:
    def results(verdict: "Verdict") -> list[dict[str, Any]]:
        return [result | {"replay": None if result.passed else replay(verdict, result)} for result in verdict.checks]

    return report | {"scenarios": [verdict | {"checks": results(verdict)} for verdict in report.scenarios]}


def _explained(replay: Replay, verdict: "Verdict", result: "CheckResult") -> list[str]:
    from shred_learn.experiments.check import figure_of

    failing, is_flag = result.failing_rollouts, isinstance(result.limit, bool)
    limit = str(result.limit).lower() if is_flag else f"{result.limit:g}"
    worst = "" if is_flag else f"; the worst has {safety.amount(figure_of(result.check), result.worst)}"
    listed = ", ".join(map(str, failing[:_MOST_LISTED])) + ", …" * (len(failing) > _MOST_LISTED)
    return [
        f"{result.check}: {limit} fails in {len(failing)} of {verdict.rollouts}, {cell(result.failure_rate)}{worst}",
        f"rollouts, the worst first: {listed}",
        replay(verdict, result),
    ]


def _show(report: "CheckReport", replay: Replay) -> None:
    for verdict in report.scenarios:
        played = f"{verdict.rollouts} rollouts × {verdict.seconds:g} s, seed {verdict.seed}"
        out.print(f"{'pass' if verdict.passed else 'FAIL'}  {verdict.name} · {played} · {verdict.source}")
        for result in (result for result in verdict.checks if not result.passed):
            out.print("      " + "\n        ".join(_explained(replay, verdict, result)))
    out.print(f"Scenarios with {report.policy}: {report.tally}")
