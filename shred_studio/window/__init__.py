"""The Dear PyGui window. This process loads neither torch nor Taichi: with triton installed, that crashes Mesa."""

from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from shred_studio.window.display import open_display

if TYPE_CHECKING:
    from shred_sim.scenario.model import Scenario

FIRST_EXAMPLE = "school-crossing.yaml"
_OF_CATALOGUE = "-style-"


def examples() -> list[Path]:
    """The catalogue's come last."""
    paths = Path(str(files("shred_scenarios"))).glob("*.yaml")
    return sorted(paths, key=lambda path: (_OF_CATALOGUE in path.stem, path))


def example_label(path: Path) -> str:
    catalogue, _, case = path.stem.rpartition(_OF_CATALOGUE)
    return f"{catalogue.upper()}-style: {case.replace('-', ' ')}" if catalogue else case.replace("-", " ").capitalize()


def launch(source: str | None, load: Callable[[str], "Scenario"], policy: str | None = None) -> None:
    from shred_sim.scenario.sources import files_in
    from shred_studio.editor.document import Document
    from shred_studio.editor.session import Session

    first = files_in(source)[0] if source else str(next(path for path in examples() if path.name == FIRST_EXAMPLE))
    document = Document.open(load(first), first, as_copy=source is None)
    open_display()
    session = Session(document, policy)  # starts the worker, which warms up while the window is built

    from shred_studio.window.app import App

    App(session, source).run()
