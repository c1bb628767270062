"""The benchmark of the interfaces leaves none out."""

import inspect

import typer

import shred_studio as shred
from benchmarks.interfaces import CALLS, COMMANDS
from shred_studio.cli import app

ONLY_MARK_CODE = {"allow_network", "batched", "traffic_model"}


def test_every_command_is_timed():
    commands = typer.main.get_command(app).commands
    names = {*commands, *(f"eval {name}" for name in commands["eval"].commands)} - {"eval", "open"}
    assert {name for name in names if not any(f"{row} ".startswith(f"{name} ") for row in COMMANDS)} == set()


def test_every_function_and_environment_is_timed():
    names = {name for name in shred.__all__ if inspect.isfunction(getattr(shred, name)) or name.endswith("Env")}
    assert names - ONLY_MARK_CODE == {row.partition(",")[0] for row in CALLS}
