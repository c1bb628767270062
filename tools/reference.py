"""Writes docs/reference.md from the declarations in the source: python -m tools.reference"""

import json
from pathlib import Path
from typing import Any

from shred_learn.training.config import preset, to_tree
from shred_sim.engine.observations.layout import observed_parameters
from shred_sim.engine.settings import SimSettings
from shred_sim.scenario.parameters import PARAMETERS, Parameter, Range
from shred_sim.scenario.presets import Preset
from shred_sim.scenario.styles import Style, style_ranges
from shred_sim.scene.model import ROAD_USERS

PAGE = Path(__file__).parents[1] / "docs/reference.md"

_OPTIONS = ("preset", "sources", "init", "seed", "steps", "minutes", "checkpoint_every")  # of `train` itself
_OPTIONS_IN_GROUPS = ("network.own", "held_out.scenes", "held_out.every")
_RANGES = """\
# Reference

`python -m tools.reference` writes this page. `shred-studio COMMAND --help` lists each command's options.

## Ranges

Each agent draws its own value, uniformly, once per rollout. The defaults below are the `laptop` preset's; a policy
file carries the ones that it was trained with. In brackets is the wider range that training also draws from.
A range that cannot act where it is set [is named](scenarios.md#warnings).
"Read by" is for the `laptop` observation; a `paper` policy observes each weight that varied in its training.

| Name | Unit | Vehicle | Pedestrian | Cyclist | Allowed | Read by | Meaning |
|---|---|---|---|---|---|---|---|
"""
_PRESETS = """
## Presets

A `preset` gives a region, agent or flow its type and these ranges. They come before the type's, and after the style's.
The bundled policy has trained on no vehicle as long as the bus or as narrow as the motorcycle.

| `preset` | Type | Ranges |
|---|---|---|
"""
_STYLES = """
## Styles

`style: normal` changes nothing.

| Type | Range | `cautious` | `assertive` | `reckless` |
|---|---|---|---|---|
"""
_SETTINGS = """
## Training settings

Change one with `train --set KEY=VALUE`. The last part of a key is enough where it is unique, and
`--set ranges.vehicle.collision_weight=[2,5]` changes a range. `--set "features={ego: [speed, …]}"` chooses among the
observation's features, and `--set "actions={cyclist: {longitudinal: […], lateral: […]}}"` gives a type another grid.
[Training](training.md#settings) says what the groups do.

| Key | `laptop` | `traffic` | `paper` | `paper-small` |
|---|---|---|---|---|
"""


def _span(values: Range) -> str:
    return f"{values.low:g}" if values.low == values.high else f"{values.low:g} to {values.high:g}"


def _defaults(p: Parameter) -> list[str]:
    wider = {kind: f" ({_span(values.spanning(p.default(kind)))})" for kind, values in p.trained.items()}
    return [_span(p.default(kind)) + wider.get(kind, "") if kind in p.types else "" for kind in ROAD_USERS]


def _read_by(p: Parameter) -> str:
    if p.group == "size" or p.name == "start_speed_mps":
        return "the start"
    if p.group == "rewards" and p.name not in observed_parameters(SimSettings(), p.types[0]):
        return "training"
    return ", ".join(f"`{controller}`" for controller in p.controllers)


def _settings(name: str) -> dict[str, Any]:
    tree = to_tree(preset(name))
    groups = {group: keys for group, keys in tree.items() if isinstance(keys, dict)}
    single = {key: value for key, value in tree.items() if key not in (*groups, *_OPTIONS)}
    grouped = {f"{group}.{key}": value for group, keys in groups.items() for key, value in keys.items()}
    return single | {
        key: value
        for key, value in grouped.items()
        if not key.endswith(("ranges", "features", "actions", *_OPTIONS_IN_GROUPS))
    }


def _rows(rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def page() -> str:
    ranges = [
        [f"`{p.name}`", p.unit, *_defaults(p), _span(Range(*p.bounds)), _read_by(p), p.help]
        for p in PARAMETERS.values()
    ]
    presets = [_settings(name) for name in ("laptop", "traffic", "paper", "paper-small")]
    settings = [[f"`{key}`", *(json.dumps(each[key]) for each in presets)] for key in presets[0]]
    styles = [
        [kind.label, f"`{name}`", *(_span(style_ranges(style, kind)[name]) for style in Style if style != Style.NORMAL)]
        for kind in ROAD_USERS
        for name in style_ranges(Style.CAUTIOUS, kind)
    ]
    kinds = [
        [f"`{kind}`", kind.type.label, ", ".join(f"`{name}` {_span(values)}" for name, values in kind.ranges.items())]
        for kind in Preset
    ]
    return _RANGES + _rows(ranges) + _PRESETS + _rows(kinds) + _STYLES + _rows(styles) + _SETTINGS + _rows(settings)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
