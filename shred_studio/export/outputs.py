"""Writes a fan-out in the format that a path's ending names."""

from collections.abc import Sequence
from pathlib import Path

from shred_sim.errors import InputError
from shred_sim.outputs import Inputs
from shred_sim.rollout_files import save_npz
from shred_studio.export import media
from shred_studio.export.composing import Subject, figure_page, single_page
from shred_studio.export.openscenario import save_openscenario
from shred_studio.export.table import save_csv

STILLS, VIDEOS = (".png", ".svg", ".pdf"), (".mp4", ".gif")
PICTURES = *STILLS, *VIDEOS
SUFFIXES = ".npz", ".csv", *PICTURES, ".xosc"


def check_output(path: Path, inputs: Inputs, suffixes: Sequence[str] = SUFFIXES) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: cannot tell the format; end the name with {', '.join(suffixes)}")
    inputs.check_output(path)


def write(subject: Subject, path: Path, progress: media.Progress = lambda _: None) -> list[Path]:
    """Returns the files written."""
    check_output(path, _inputs([subject]))
    suffix, rollouts = path.suffix.lower(), subject.picture.rollouts
    if suffix in STILLS:
        media.save_still(single_page(subject), path, progress)
    elif rollouts is None or not rollouts.steps:
        raise InputError("there are no rollouts to write yet")
    elif suffix == ".npz":
        save_npz(rollouts, path)
    elif suffix == ".csv":
        save_csv(rollouts, path)
    elif suffix == ".xosc":
        picture = subject.styled()
        assert picture.scenario is not None
        scene = subject.painter.scene_in(picture)
        return save_openscenario(rollouts, picture.rollout or 0, picture.scenario, scene, path)
    else:
        media.save_video(single_page(subject, moving=True), path, subject.clip_steps(), subject.options.fps, progress)
    return [path]


def write_figure(subjects: Sequence[Subject], path: Path, progress: media.Progress = lambda _: None) -> None:
    """In a video, panels that end sooner stand still."""
    check_output(path, _inputs(subjects), PICTURES)
    if path.suffix.lower() in STILLS:
        return media.save_still(figure_page(subjects), path, progress)
    longest = max(subjects, key=lambda subject: subject.steps)
    media.save_video(figure_page(subjects, moving=True), path, longest.clip_steps(), longest.options.fps, progress)


def left_out(subject: Subject, written: list[Path]) -> list[str]:
    """Warnings of what the files that `write` gave do not hold."""
    scenario, too_fast = subject.picture.scenario, subject.options.fps > media.MAX_GIF_FPS
    closes = scenario and any(edit.close for edit in scenario.map_edits)
    roads = (path for path in written if path.suffix == ".xodr" and closes)
    slowed = (path for path in written if path.suffix.lower() == ".gif" and too_fast)
    return [
        *(f"{path.name} has each closure as an obstacle, on lanes that are still open" for path in roads),
        *(f"{path.name} has {media.MAX_GIF_FPS} frames a second, the most that browsers play" for path in slowed),
    ]


def _inputs(subjects: Sequence[Subject]) -> Inputs:
    scenarios = (subject.picture.scenario for subject in subjects)
    return Inputs([path for scenario in scenarios if scenario for path in scenario.input_files()])
