"""Commands that open or describe a scene."""

from typing import Annotated

import typer

from shred_studio.cli.options import File, Json, PolicyName, SceneIndex, out, print_json


def open_window(
    file: Annotated[str | None, typer.Argument(help="A scenario YAML, a scene file or builtin:NAME.")] = None,
    scene: SceneIndex = None,
    policy: PolicyName = None,
) -> None:
    """Open the window. The word `open` can be left out."""
    from shred_studio.window import launch

    launch(file, scene, policy)


def info(file: File, scene: SceneIndex = None, as_json: Json = False) -> None:
    """Count what a scene holds, and say what was dropped or derived in reading it."""
    from shred_sim.scenario.sources import open_scenario
    from shred_sim.scene.formats import read_scene, scenes_in

    ref = open_scenario(file, scene).map
    summary = read_scene(ref).summary() | {"scenes_in_file": len(scenes_in(ref.source))}
    if as_json:
        return print_json(summary)
    for name, value in summary.items():
        parts = (
            [f"{count} {kind.replace('_', ' ')}" for kind, count in value.items()] if isinstance(value, dict) else value
        )
        out.print(f"{name.replace('_', ' '):16}{(', '.join(parts) or 'nothing') if isinstance(parts, list) else parts}")
