"""`shred-studio info`. It loads neither torch nor Taichi."""

from collections import Counter
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from shred_sim.errors import InputError
from shred_studio.cli import options, pictures
from shred_studio.cli.options import File, Json, SceneIndex, out, print_json
from shred_studio.export.picture_options import WHOLE_MAP, PictureOptions

if TYPE_CHECKING:
    from shred_sim.checks import Finding
    from shred_sim.scene.model import Scene
    from shred_sim.scene.right_of_way import RightOfWay

_LISTED = 5  # findings of each kind, as text
_NAME_WIDTH = 20
_LEAST_SPAN_M = 10.0
_LOOKS = PictureOptions(size=(1920, 1440))


@pictures.taking_picture_options(_LOOKS, ("size", "theme"))
def info(
    file: File,
    scene: SceneIndex = None,
    tracks: options.Tracks = None,
    window: options.Window = None,
    crop: options.Crop = None,
    driving_side: options.DrivingSide = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="A .png, .svg or .pdf of the map and its findings.")
    ] = None,
    around: Annotated[
        str | None,
        typer.Option(metavar="X,Y", help="Draw this place, such as a finding's.", show_default="the whole map"),
    ] = None,
    span: Annotated[
        float, typer.Option(help="With --around: the metres that the picture's shorter side shows.")
    ] = 60.0,
    as_json: Json = False,
    *,
    looks: pictures.Given,
) -> None:
    """Count what a scene holds, say what was dropped or derived in reading it, and check its map and tracks."""
    from shred_sim.outputs import Inputs
    from shred_sim.scenario.overlay import edited_scene
    from shred_sim.scenario.sources import open_scenario
    from shred_sim.scene.formats import count_scenes, read_scene
    from shred_studio.export.composing import Subject
    from shred_studio.export.outputs import STILLS, check_output, write
    from shred_studio.render.overlays import OVERLAYS, Overlays
    from shred_studio.render.picture import Painter

    scenario = options.narrowed(open_scenario(file, scene), tracks, window, crop, driving_side)
    wanted = _LOOKS.changed(looks, pictures.flag)
    if around and not output:
        raise InputError("--around chooses what a picture shows; name one with -o")
    if output:
        check_output(output, Inputs([Path(file), *scenario.input_files()]), STILLS)
    read, (whole, damage) = edited_scene(read_scene(scenario.map), scenario), count_scenes(scenario.map.source)
    wanted = replace(wanted, view=_view(read, around, span), show=frozenset(OVERLAYS))
    painter = Painter(read) if output else None
    overlays = painter.overlays if painter else Overlays(read)
    guessed, derived_counts = _guesses(read), _derived_counts(read)
    summary = read.summary() | {"guessed": guessed, "scenes_in_file": whole}
    summary |= ({"damage": damage} if damage else {}) | _right_of_way(read, overlays.right_of_way)
    if painter and output:
        write(Subject.of(painter, None, None, wanted), output)
    if as_json:
        return print_json(summary | {"derived_counts": derived_counts, "findings": overlays.findings})
    if walk_lights := guessed.get("pedestrian_signals"):
        summary["pedestrian_signals"] = {"read": summary["pedestrian_signals"], "guessed": walk_lights}
    for name, derived in derived_counts.items():
        summary[name] = {"read": cast(int, summary[name]) - derived, "derived": derived}
    for name, value in summary.items():
        out.print(f"{name.replace('_', ' '):{_NAME_WIDTH}}{_in_words(value)}")
    _print_findings(overlays.findings)


def _view(scene: "Scene", around: str | None, span_m: float) -> str | tuple[float, ...]:
    from shred_sim.scene.model import MAX_EXTENT_M

    if around is None:
        return WHOLE_MAP
    if not _LEAST_SPAN_M <= span_m <= MAX_EXTENT_M:
        raise InputError(f"--span needs {_LEAST_SPAN_M:.0f} to {MAX_EXTENT_M:.0f} metres, got {span_m:g}")
    x, y = options.numbers("--around", around.strip("() "), 2)
    (left, low), (right, high) = scene.map.bounds
    if not (left - span_m < x < right + span_m and low - span_m < y < high + span_m):
        corners = f"({left:.0f}, {low:.0f}) to ({right:.0f}, {high:.0f})"
        raise InputError(f"--around {around} lies off the map, which reaches from {corners}")
    return x - span_m / 2, y - span_m / 2, x + span_m / 2, y + span_m / 2


def _derived_counts(scene: "Scene") -> Counter[str]:
    from shred_sim.scene.model import GroundKind

    kinds = [ground.kind for ground in scene.map.grounds if ground.derived]
    counts = Counter("driveways" if kind == GroundKind.DRIVEWAY else "other_grounds" for kind in kinds)
    return counts + Counter(parking_bays=sum(bay.derived for bay in scene.map.parking_bays))


def _guesses(scene: "Scene") -> dict[str, int]:
    from shred_sim.scene.lights import guesses, signal_schedules
    from shred_sim.scene.walk_lights import walk_schedules

    mapped = {signal.crosswalk for signal in scene.map.pedestrian_signals}
    unmapped = walk_schedules(scene, signal_schedules(scene)).keys() - mapped
    return guesses(scene) | ({"pedestrian_signals": len(unmapped)} if unmapped else {})


def _right_of_way(scene: "Scene", found: "RightOfWay") -> dict[str, Any]:
    from shred_sim.scene.model import DERIVED_JUNCTIONS
    from shred_sim.scene.right_of_way import Reason

    counts, derived = Counter(found.reasons.tolist()), int(found.derived.sum())
    mapped = scene.map.junctions and DERIVED_JUNCTIONS not in scene.derived
    return {
        "junctions": {"read" if mapped else "derived": len(found.junctions)},
        "conflicts": {
            "read": len(found.conflicts) - derived,
            "derived": derived,
            "at_crosswalks": len(found.crossings),
        },
        "priority_by": {reason.name.lower(): counts[reason] for reason in Reason if counts[reason]},
    }


def _in_words(value: object) -> str:
    if isinstance(value, dict):
        value = [f"{count} {kind.replace('_', ' ')}" for kind, count in value.items()]
    return (", ".join(value) or "nothing") if isinstance(value, list) else str(value)


def _print_findings(findings: list["Finding"]) -> None:
    out.print(f"{'map check':{_NAME_WIDTH}}{len(findings) or 'nothing'} found")
    for kind, group in groupby(findings, lambda finding: finding.kind):
        own = list(group)
        out.print(f"  {kind.label}: {len(own)}")
        for finding in own[:_LISTED]:
            out.print(f"    {finding}")
        if len(own) > _LISTED:
            out.print(f"    and {len(own) - _LISTED} more; --json lists them all")
