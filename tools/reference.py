"""Writes docs/reference.md from the declarations in the source: python -m tools.reference"""

import json
from pathlib import Path
from typing import Any

from shred_learn.training.config import preset, to_tree
from shred_sim.scenario.parameters import PARAMETERS, Range
from shred_sim.scene.model import ROAD_USERS

PAGE = Path(__file__).parents[1] / "docs/reference.md"

_RANGES = """\
# Reference

`python -m tools.reference` writes this page. `shred-studio COMMAND --help` lists each command's options.

## Ranges

Each agent draws its own value, uniformly, once per rollout. The defaults below are the `laptop` preset's; a policy
file carries the ones that it was trained with. Reward weights act on a trained policy only through what it observes,
so the ones that [the observation](method.md#what-an-agent-observes) leaves out matter in training alone.

| Name | Unit | Vehicle | Pedestrian | Cyclist | Allowed | Meaning |
|---|---|---|---|---|---|---|
"""
_SETTINGS = """
## Training settings

Change one with `train --set KEY=VALUE`. The last part of a key is enough where it is unique, and
`--set ranges.vehicle.collision_weight=[2,5]` changes a range. [Training](training.md#settings) says what the groups do.

| Key | `laptop` | `paper` |
|---|---|---|
"""


def _span(values: Range) -> str:
    return f"{values.low:g}" if values.low == values.high else f"{values.low:g} to {values.high:g}"


def _settings(name: str) -> dict[str, Any]:
    groups = {group: keys for group, keys in to_tree(preset(name)).items() if isinstance(keys, dict)}
    return {f"{group}.{key}": value for group, keys in groups.items() for key, value in keys.items() if key != "ranges"}


def _rows(rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def page() -> str:
    ranges = [
        [f"`{p.name}`", p.unit, *(_span(p.default(kind)) for kind in ROAD_USERS), _span(Range(*p.bounds)), p.help]
        for p in PARAMETERS.values()
    ]
    laptop, paper = _settings("laptop"), _settings("paper")
    settings = [[f"`{key}`", json.dumps(value), json.dumps(paper[key])] for key, value in laptop.items()]
    return _RANGES + _rows(ranges) + _SETTINGS + _rows(settings)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
