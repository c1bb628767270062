"""Reads scenario YAML of any released version. docs/scenarios.md describes the format."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from shred_sim.errors import InputError
from shred_sim.files import read_limited
from shred_sim.scenario.actions.references import check_names
from shred_sim.scenario.document import MAX_FILE_MB, KeyedError, Value, load, word
from shred_sim.scenario.keys import key_schemas, read_keys
from shred_sim.scenario.model import Agent, Scenario, Start
from shred_sim.scenario.variation import PARAMETER_RANGES, middles

VERSION = 2


def read_scenario(path: Path) -> Scenario:
    try:
        return replace(parse_scenario(read_limited(path, MAX_FILE_MB), path.absolute().parent), file=path.absolute())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None


def parse_scenario(content: bytes, folder: Path) -> Scenario:
    """Paths in the document are relative to `folder`."""
    scenario, version = as_written(load(content), folder)
    check_names(scenario)
    return _from_version_1(scenario) if version == 1 else scenario


def as_written(document: Any, folder: Path) -> tuple[Scenario, int]:
    """The document's keys, not yet migrated, and its version."""
    if document is None:
        raise InputError("the file is empty")
    version, whole = _version(document), Value(document, folder=folder)
    entries = whole.fields(("version", *key_schemas(Scenario)))
    parameters = PARAMETER_RANGES.read(entries["parameters"]) if "parameters" in entries else {}
    try:
        return Scenario(**read_keys(Scenario, replace(whole, parameters=middles(parameters)), ("version",))), version
    except KeyedError as error:
        raise entries[error.key].error(error.cause) from None


def _version(document: Any) -> int:
    """Read before anything else, since a newer file may have keys that this version does not know."""
    given = [raw for key, raw in document.items() if word(key) == "version"] if isinstance(document, dict) else []
    version = Value(given[0], "version").integer() if given else VERSION
    if version > VERSION:
        raise InputError(f"scenario version {version} is newer than this Shred Studio reads ({VERSION}); upgrade it")
    if version < 1:
        raise InputError(f"there is no scenario version {version}")
    return version


def _from_version_1(scenario: Scenario) -> Scenario:
    """In version 1 anything placed took the log's place, and a type's start speed passed its placed agents by."""

    def at_rest(agent: Agent) -> Agent:
        own_speed = agent.speed_mps is not None or "start_speed_mps" in agent.ranges or agent.track is not None
        inherits = not own_speed and "start_speed_mps" in scenario.ranges.get(agent.type, {})
        return replace(agent, speed_mps=0.0) if inherits else agent

    spawns = scenario.regions or scenario.traffic or any(agent.track is None for agent in scenario.agents)
    start = scenario.start or (Start.SPAWN if spawns else None)
    return replace(scenario, start=start, agents=tuple(map(at_rest, scenario.agents)))
