"""Writes a fan-out in the format that a path's ending names."""

from pathlib import Path

from shred_sim.errors import InputError
from shred_sim.outputs import Inputs
from shred_sim.rollout_files import save_npz
from shred_studio.export import media
from shred_studio.export.openscenario import save_openscenario
from shred_studio.export.table import save_csv
from shred_studio.render.picture import Painter, Picture

SUFFIXES = (".npz", ".csv", ".png", ".svg", ".mp4", ".gif", ".xosc")
PICTURES = (".png", ".svg", ".mp4", ".gif")
MAX_SIDE_PX = 8192


def check_output(path: Path, inputs: Inputs) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: cannot tell the format; end the name with {', '.join(SUFFIXES)}")
    inputs.check_output(path)


def check_size(width: int, height: int) -> None:
    if not 64 <= min(width, height) <= max(width, height) <= MAX_SIDE_PX:
        raise InputError(f"a picture's sides must lie between 64 and {MAX_SIDE_PX} pixels")


def write(
    painter: Painter, picture: Picture, path: Path, step: int = 0, progress: media.Progress = lambda _: None
) -> list[Path]:
    """Returns the files written."""
    check_output(path, Inputs(picture.scenario.input_files() if picture.scenario else ()))
    suffix, rollouts = path.suffix.lower(), picture.rollouts
    if suffix in (".png", ".svg"):
        (media.save_png if suffix == ".png" else media.save_svg)(painter, picture, path, step)
    elif rollouts is None or not rollouts.steps:
        raise InputError("there are no rollouts to write yet")
    elif suffix == ".npz":
        save_npz(rollouts, path)
    elif suffix == ".csv":
        save_csv(rollouts, path)
    elif suffix == ".xosc":
        assert picture.scenario is not None
        return save_openscenario(rollouts, picture.rollout or 0, picture.scenario, painter.scene_in(picture), path)
    else:
        media.save_video(painter, picture, path, progress)
    return [path]


def left_out(picture: Picture, written: list[Path]) -> list[str]:
    """Warnings of what the files that `write` gave do not hold."""
    closes = picture.scenario and any(edit.close for edit in picture.scenario.map_edits)
    roads = (path for path in written if path.suffix == ".xodr" and closes)
    return [f"{path.name} has each closure as an obstacle, on lanes that are still open" for path in roads]
