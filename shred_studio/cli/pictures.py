"""Gives commands the options of pictures, and a progress bar for videos."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from shred_sim.errors import InputError
from shred_studio.cli.options import counting_bar, notes
from shred_studio.export.picture_options import OPTIONS, PictureOptions

Command = Callable[..., None]
Given = Mapping[str, Any]  # by the name of each option, its text or texts


def taking_picture_options(
    defaults: PictureOptions,
    names: Collection[str] = OPTIONS,
    per_panel: bool = False,
    about: Mapping[str, str] | None = None,
) -> Callable[[Command], Command]:
    """The command's `looks` then holds those that were given. `about` replaces the help of some."""

    def extended(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            looks = {name: given.pop(name) for name in names}
            command(looks=looks, **given)

        own = [each for each in inspect.signature(command).parameters.values() if each.name != "looks"]
        added = [_parameter(name, defaults, per_panel, (about or {}).get(name)) for name in names]
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in (*own, *added)}
        return run

    return extended


def _parameter(name: str, defaults: PictureOptions, per_panel: bool, about: str | None) -> inspect.Parameter:
    default, option = getattr(defaults, name), OPTIONS[name]
    by_panel, about = per_panel and option["per_panel"], about or option["about"]
    kind: Any = list[str] | None if by_panel or isinstance(default, frozenset) else str | None
    declared = typer.Option(
        flag(name),
        metavar=option["form"] or None,
        help=about + " Once for all panels, or once for each." * by_panel,
        show_default=_spelled(default, "x" if name == "size" else ",") or False,
        rich_help_panel="Pictures and videos",
    )
    annotation = Annotated[bool | None if isinstance(default, bool) else kind, declared]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _spelled(value: object, between: str) -> str:
    if isinstance(value, tuple):
        return between.join(_spelled(part, between) for part in value)
    return f"{value:g}" if isinstance(value, float) else str(value or "")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def for_each_panel(looks: Given, defaults: PictureOptions, panels: int) -> list[PictureOptions]:
    own = {name: texts for name, texts in looks.items() if OPTIONS[name]["per_panel"] and texts}
    for name, texts in own.items():
        if len(texts) not in (1, panels):
            raise InputError(f"{flag(name)} is given {len(texts)} times for {panels} panels; give one, or one for each")
    shared = defaults.changed({name: text for name, text in looks.items() if not OPTIONS[name]["per_panel"]}, flag)
    given = ({name: texts[k % len(texts)] or None for name, texts in own.items()} for k in range(panels))
    return [shared.changed(each, flag) for each in given]


@contextmanager
def writing_bar(path: Path) -> Iterator[Callable[[float], None]]:
    """Only a terminal shows it."""
    with counting_bar(f"Writing {path.name}", 100) as reach:
        yield lambda share: reach(round(100 * share)) if notes.is_terminal else None
