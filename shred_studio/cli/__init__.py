"""The `shred-studio` command. Heavy modules are imported inside each command, so that `--help` is quick."""

import sys
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import NoReturn

import typer

from shred_sim import progress
from shred_sim.errors import InputError, describe
from shred_sim.garbage import spare_imported_objects
from shred_studio.cli import check, evaluate, info, machine, rollout, scenes, search, sweep, train

app = typer.Typer(
    help="Author traffic scenarios and watch learned road users play them out. `shred-studio [FILE]` opens the window.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
COMMANDS: dict[str, Callable[..., None]] = {
    "open": scenes.open_window,
    "info": info.info,
    "rollout": rollout.rollout,
    "figure": rollout.figure,
    "check": check.check,
    "sweep": sweep.sweep,
    "search": search.search,
    "train": train.train,
    "convert": scenes.convert,
    "sample": scenes.sample,
    "schema": scenes.schema,
    "bench": machine.bench,
    "doctor": machine.doctor,
}
for name, command in COMMANDS.items():
    app.command(name)(command)
app.add_typer(evaluate.app, name="eval")


def main(arguments: list[str] | None = None) -> NoReturn:
    if arguments is None:
        arguments = sys.argv[1:]
        spare_imported_objects()
    try:
        if arguments == ["--version"]:
            from importlib.metadata import version

            print(f"shred-studio {version('shred-studio')}")
            sys.exit(0)
        with progress.listening(lambda doing, share: print(f"{share:4.0%} {doing}…", file=sys.stderr)):
            sys.exit(app(_with_command(arguments), prog_name="shred-studio", standalone_mode=False) or 0)
    except (InputError, OSError) as error:
        _fail(describe(error))
    except typer.TyperException as error:
        _fail(error.format_message(), 2)
    except (KeyboardInterrupt, typer.Abort):
        _fail("interrupted", 130)


def _with_command(arguments: list[str]) -> list[str]:
    """Anything that does not start with a command opens the window."""
    known = [*COMMANDS, "eval", "-h", "--help"]
    if arguments and arguments[0] in known:
        return arguments
    if arguments and not Path(arguments[0]).exists() and (close := get_close_matches(arguments[0], known, 1, 0.7)):
        raise InputError(f"no command or file '{arguments[0]}'; did you mean '{close[0]}'?")
    return ["open", *arguments]


def _fail(message: str, code: int = 1) -> NoReturn:
    print(f"shred-studio: {' '.join(message.split())}", file=sys.stderr)
    sys.exit(code)
