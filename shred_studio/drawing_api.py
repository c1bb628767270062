"""Pictures and videos from Python. Their options are those of `PictureOptions`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from shred_sim.errors import InputError
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.overlay import scene_of
from shred_sim.scenario.sources import as_scenario
from shred_studio.api import as_rollouts, given_path, one_or_many, played_on, warn_of
from shred_studio.export.composing import Subject, figure_page, single_page
from shred_studio.export.outputs import left_out, write, write_figure
from shred_studio.export.picture_options import FIGURE_DEFAULTS, OPTIONS, PictureOptions
from shred_studio.render.picture import Painter


def draw(
    scenario: Scenario,
    rollouts: Rollouts | None = None,
    path: str | Path | None = None,
    *,
    before: Rollouts | None = None,
    **options: Any,
) -> Image.Image:
    """The picture. With a path, also writes any format that `shred-studio rollout` does.

    `before` is an earlier fan-out to compare with. The options are that command's: size, at, columns, view, follow,
    select, manoeuvre, pick, trails, labels, show, hide, theme, title, caption, text_scale, fps, clip and compare.
    """
    subject = _subject(as_scenario(scenario), rollouts, PictureOptions().changed(options), before)
    page = single_page(subject)
    if path is not None:
        warn_of(left_out(subject, write(subject, given_path(path))), stacklevel=3)
    return page.image()


def figure(
    panels: Sequence[Rollouts | tuple[Rollouts, Mapping[str, Any]]], path: str | Path | None = None, **options: Any
) -> Image.Image:
    """Fan-outs side by side, lettered and with one key. `size` is one panel's; the other options are `draw`'s.

    A panel is a fan-out, or a pair of one and its own title, view, at, follow, select or manoeuvre.
    """
    shared = FIGURE_DEFAULTS.changed(options)
    subjects = [_panel(panel, shared) for panel in one_or_many(panels)]
    if not subjects:
        raise InputError("a figure needs at least one fan-out")
    page = figure_page(subjects)
    if path is not None:
        write_figure(subjects, given_path(path))
        warn_of(left_out(subjects[0], [given_path(path)]), stacklevel=3)
    return page.image()


def _panel(given: Any, shared: PictureOptions) -> Subject:
    is_pair = isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[1], Mapping)
    played, own = given if is_pair else (given, {})
    rollouts = as_rollouts(played)
    if common := [name for name in own if name in OPTIONS and not OPTIONS[name]["per_panel"]]:
        raise InputError(f"'{common[0]}' is the same for all panels; give it to the figure")
    if rollouts.scenario is None:
        raise InputError("a panel's rollouts have no scenario; give one to load_rollouts")
    return _subject(rollouts.scenario, rollouts, shared.changed(own))


def _subject(scenario: Scenario, rollouts: object, options: PictureOptions, before: object = None) -> Subject:
    scene = scene_of(scenario)
    played, earlier = (None if each is None else played_on(each, scene) for each in (rollouts, before))
    return Subject.of(Painter(scene), scenario, played, options, earlier)
