"""The Dear PyGui window. This process loads neither torch nor Taichi: with triton installed, that crashes Mesa."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from shred_studio.window.display import open_display

if TYPE_CHECKING:
    from shred_sim.scenario.model import Scenario


def launch(source: str | None, load: Callable[[str], "Scenario"], policy: str | None = None) -> None:
    from shred_sim.scenario.sources import files_in
    from shred_studio.editor.document import Document
    from shred_studio.editor.examples import examples
    from shred_studio.editor.session import Session

    first = files_in(source)[0] if source else str(examples()[0].path)
    document = Document.open(load(first), first, as_copy=source is None)
    open_display()
    session = Session(document, policy)  # starts the worker, which warms up while the window is built

    from shred_studio.window.app import App

    app = App(session, source)
    app.greet(start_screen=source is None)
    app.run()
