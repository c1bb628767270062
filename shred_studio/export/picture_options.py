"""The options of pictures and videos. The command line, `draw` and the export dialog all take them from here.

It imports little at its top, so that `--help` is quick.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

from shred_sim.errors import InputError, unknown

if TYPE_CHECKING:
    from shred_sim.scenario.document import Value

MIN_SIDE_PX, MAX_SIDE_PX = 64, 8192
MAX_MOMENTS, MAX_COLUMNS, MAX_FPS, MAX_TEXT_LENGTH = 24, 24, 120, 500
TRAFFIC, WHOLE_MAP = "traffic", "map"
END, COLLISION = "end", "collision"
SIDE_BY_SIDE, OVERLAID = COMPARISONS = "side-by-side", "overlaid"
CHANGES = "changes"  # the layer that fades those whose futures are as before
BAND_PARTS = "key", "caption", "scale"
_TEXT_SCALES = 0.25, 4.0
_VIEW_SIDES_M = 1.0, 1e6


def layer_names() -> tuple[str, ...]:
    """All that can be shown or hidden."""
    from shred_sim.scene.model import AgentType
    from shred_studio.render.overlays import OVERLAYS
    from shred_studio.render.picture import LAYERS

    return *LAYERS, *OVERLAYS, CHANGES, *BAND_PARTS, *(kind.label for kind in AgentType)


def check_size(width: int, height: int) -> None:
    if not MIN_SIDE_PX <= min(width, height) <= max(width, height) <= MAX_SIDE_PX:
        raise InputError(f"a picture's sides must lie between {MIN_SIDE_PX} and {MAX_SIDE_PX} pixels")


def _parts(given: "Value", between: str = r"\s*[,;]\s*|\s+(?!s\b)") -> list["Value"]:
    """Of a list, or of a text such as "0, 2, 4"."""
    if isinstance(given.raw, set | frozenset | range):
        given = replace(given, raw=list(given.raw))
    if given.is_list:
        return [part for item in given.items() for part in _parts(replace(item, path=given.path), between)]
    if not isinstance(given.raw, str):
        return [given]
    return [replace(given, raw=part) for part in re.split(between, given.raw.strip("()[] ")) if part]


def _size(given: "Value") -> tuple[int, int]:
    sides = _parts(given, r"\s*[xX×,]\s*")
    if len(sides) != 2:
        raise given.error(f"needs a width and a height such as 1280x720, got '{given.raw!s:.40}'")
    with given.blamed():
        check_size(sides[0].integer(), sides[1].integer())
    return sides[0].integer(), sides[1].integer()


def _seconds(given: "Value") -> float | str:
    text = given.text().strip().lower()
    return text if text in (END, COLLISION) else replace(given, raw=re.sub(r"(?<=\d)\s*s$", "", text)).number()


def _moments(given: "Value") -> tuple[float | str, ...]:
    if not 1 <= len(parts := _parts(given)) <= MAX_MOMENTS:
        raise given.error(f"needs 1 to {MAX_MOMENTS} moments, such as 0,2.5,{END}")
    return tuple(map(_seconds, parts))


def _clip(given: "Value") -> tuple[float | str, ...]:
    if len(parts := _parts(given)) != 2:
        raise given.error(f"needs a start and an end in seconds, such as 2,6 or 2,{END}")
    return tuple(map(_seconds, parts))


def _view(given: "Value") -> str | tuple[float, ...]:
    parts = _parts(given)
    if len(parts) == 1 and parts[0].text().lower() in (TRAFFIC, WHOLE_MAP):
        return parts[0].text().lower()
    if len(parts) not in (3, 4):
        raise given.error(f"needs {TRAFFIC}, {WHOLE_MAP}, X,Y,WIDTH or X0,Y0,X1,Y1, got '{given.raw!s:.40}'")
    numbers = tuple(part.number() for part in parts)
    sides_m = numbers[2:] if len(numbers) == 3 else (abs(numbers[2] - numbers[0]), abs(numbers[3] - numbers[1]))
    if not _VIEW_SIDES_M[0] <= min(sides_m) <= max(sides_m) <= _VIEW_SIDES_M[1]:
        raise given.error("its sides must lie between 1 m and 1,000 km")
    return numbers


def _layers(given: "Value") -> frozenset[str]:
    names = {name.replace(" ", "-"): name for name in layer_names()}
    asked = (replace(part, raw=part.text().replace(" ", "-")) for part in _parts(given, r"\s*[,;]\s*"))
    return frozenset(name.choice(names, "layer") for name in asked)


def _trails(given: "Value") -> str:
    from shred_studio.render.trails import TRAILS

    return given.choice({name: name for name in TRAILS}, "colouring")


def _theme(given: "Value") -> str:
    from shred_studio.render.theme import THEMES

    return given.choice({name: name for name in THEMES}, "theme")


def _comparison(given: "Value") -> str:
    return given.choice({name: name for name in COMPARISONS}, "comparison")


def _switch(given: "Value") -> bool:
    return given.choice({"true": True, "false": False, "1": True, "0": False}, "value")


def _text(given: "Value") -> str:
    if len(text := given.text()) > MAX_TEXT_LENGTH:
        raise given.error(f"longer than the limit of {MAX_TEXT_LENGTH} characters")
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _name(given: "Value") -> str | None:
    return given.text() or None


def _within(low: float, high: float, whole: bool = True) -> Callable[["Value"], float]:
    def read(given: "Value") -> float:
        if not low <= (number := given.integer() if whole else given.number()) <= high:
            raise given.error(f"must lie between {low:g} and {high:g}, got {number:g}")
        return number

    return read


def _option(
    label: str, default: object, read: Callable[["Value"], object], form: str, about: str, per_panel: bool = False
) -> Any:
    """`label` names it in the window, and `form` is how a value is written. Panels may differ in one `per_panel`."""
    declared = {"label": label, "read": read, "form": form, "about": about, "per_panel": per_panel}
    return field(default=default, metadata=declared)


@dataclass(frozen=True)
class PictureOptions:
    size: tuple[int, int] = _option("Size", (1280, 960), _size, "WxH", "Of the whole picture or video, in pixels.")
    at: tuple[float | str, ...] = _option(
        "Moments",
        (0.0,),
        _moments,
        "SECONDS,…",
        f"The moment of a still: seconds, '{END}' or the first '{COLLISION}'. Several make a strip.",
        per_panel=True,
    )
    columns: int | None = _option("Columns", None, _within(1, MAX_COLUMNS), "N", "Panels in a row.")
    view: str | tuple[float, ...] = _option(
        "View",
        TRAFFIC,
        _view,
        "PLACE",
        f"'{TRAFFIC}', the whole '{WHOLE_MAP}', or in metres a centre and width X,Y,WIDTH or corners X0,Y0,X1,Y1.",
        per_panel=True,
    )
    follow: str | None = _option(
        "Follow", None, _name, "NAME", "Keep this track id, named agent or 'ego' at the centre.", per_panel=True
    )
    select: str | None = _option("Select", None, _name, "NAME", "Show this agent's futures alone.", per_panel=True)
    manoeuvre: str | None = _option(
        "Manoeuvre",
        None,
        _name,
        "NAME",
        "Bring out this manoeuvre of the selected agent, such as 'right'.",
        per_panel=True,
    )
    pick: int | None = _option(
        "Rollouts",
        None,
        _within(0, 10**6),
        "K",
        "Show this rollout alone, from 0. An .xosc holds it, or else the first.",
    )
    trails: str = _option(
        "Trails", "type", _trails, "BY", "Colour trails by type, speed or time, or show their density."
    )
    labels: bool = _option("Labels", False, _switch, "", "Write the agents' names beside them.")
    show: frozenset[str] = _option(
        "Show", frozenset(), _layers, "LAYER,…", "Layers to add: right-of-way, map-check or lane-centres."
    )
    hide: frozenset[str] = _option(
        "Hide", frozenset(), _layers, "LAYER,…", "Layers or types to leave out, such as log, pedestrian, key or legend."
    )
    theme: str = _option("Theme", "dark", _theme, "NAME", "dark or light.")
    title: str | None = _option("Title", None, _text, "TEXT", "Stands above the map.", per_panel=True)
    caption: str | None = _option(
        "Caption", None, _text, "TEXT", "In place of the line that names the policy and the seed."
    )
    text_scale: float = _option(
        "Text size", 1.0, _within(*_TEXT_SCALES, whole=False), "FACTOR", "Makes text and lines larger or smaller."
    )
    fps: int = _option(
        "Frames/s", 30, _within(1, MAX_FPS), "N", "A video's frames a second. It always runs in real time."
    )
    clip: tuple[float | str, ...] = _option("Clip", (0.0, END), _clip, "START,END", "The seconds that a video shows.")
    compare: str = _option(
        "Compare", SIDE_BY_SIDE, _comparison, "HOW", f"How an earlier fan-out is shown: {SIDE_BY_SIDE} or {OVERLAID}."
    )

    def changed(self, given: Mapping[str, object], spelled: Callable[[str], str] = str) -> "PictureOptions":
        """With what a user gave, as values or as text. None changes nothing. Errors name an option as `spelled`."""
        from shred_sim.scenario.document import Value

        changes = {}
        for name, raw in given.items():
            if name not in OPTIONS:
                raise InputError(unknown("option", name, OPTIONS))
            if raw is not None:
                changes[name] = OPTIONS[name]["read"](Value(raw, spelled(name), line=0))
        options = replace(self, **changes)
        if both := options.show & options.hide:
            raise InputError(f"'{min(both)}' is both shown and hidden")
        return options


OPTIONS = {option.name: option.metadata for option in fields(PictureOptions)}
FIGURE_DEFAULTS = PictureOptions(size=(640, 520), columns=3, theme="light")  # this size is one panel's
