"""Writes a search's distinct failures into a folder, as scenarios that reproduce them."""

import re
from dataclasses import replace
from pathlib import Path

from shred_learn.experiments.results import Search
from shred_sim.errors import InputError
from shred_sim.files import write_whole
from shred_sim.outputs import Inputs
from shred_sim.scenario.writer import dump_scenario

_NAME = re.compile(r"failure-\d+\.yaml")
_FILE_SUFFIXES = (".csv", ".json", ".yaml", ".yml", ".png", ".mp4")


def earlier_failures(folder: Path, inputs: Inputs, overwrite: bool) -> list[Path]:
    """Those that the new ones replace. Call before the search too, so that it is not lost to a refusal."""
    inputs.check_output(folder / "failure-01.yaml")
    if folder.suffix.lower() in _FILE_SUFFIXES and not folder.is_dir():
        raise InputError(f"{folder}: failures are saved into a folder, and this is named like a file")
    earlier = [path for path in folder.glob("failure-*.yaml") if _NAME.fullmatch(path.name)]
    for path in earlier:
        inputs.check_output(path)
    if earlier and not overwrite:
        raise InputError(f"{folder} holds the failures of another search; choose another folder, or ask to overwrite")
    return earlier


def save_failures(found: Search, folder: Path, overwrite: bool = False) -> list[Path]:
    """Numbered from the worst on."""
    earlier = earlier_failures(folder, Inputs(found.scenario.input_files()), overwrite)
    folder.mkdir(parents=True, exist_ok=True)
    digits, written = max(2, len(str(len(found.failures)))), []
    for number, failure in enumerate(found.failures, 1):
        scenario = replace(found.trial(failure.row).scenario, name=f"{found.scenario.title}, failure {number}")
        comment = "".join(filter(str.isprintable, f"# With {found.policy}, the ego {failure}."))
        written.append(folder / f"failure-{number:0{digits}}.yaml")
        write_whole(written[-1], f"{comment}\n".encode() + dump_scenario(scenario, folder.absolute()))
    for path in set(earlier) - set(written):
        path.unlink()
    return written
