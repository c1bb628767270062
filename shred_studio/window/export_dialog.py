"""The dialog that writes pictures, videos and rollouts."""

from collections.abc import Callable
from pathlib import Path

from shred_sim.errors import InputError
from shred_studio.editor.session import Session
from shred_studio.export.outputs import PICTURES, check_output, check_size
from shred_studio.window.dialogs import Dialogs


class ExportDialog:
    def __init__(self, session: Session, dialogs: Dialogs, suggested: Path, started: Callable[[Path], None]) -> None:
        self._session, self._dialogs, self._suggested, self._started = session, dialogs, suggested, started

    def show(self) -> None:
        s, ui, suffix = self._session, self._dialogs.ui, self._suggested.suffix
        if s.exporter.running:
            raise InputError(f"{s.exporter.running.path.name} is still being written")
        if not (s.dispatcher.current or s.results.replay) and suffix not in (".png", ".svg"):
            raise InputError("there is no fan-out of this scenario to write yet")
        size, follow = [s.camera.view.width, s.camera.view.height], [False]

        def extras() -> None:
            if suffix in PICTURES:
                ui.numbers(
                    "Size in pixels",
                    tuple(size),
                    lambda *sides: size.__setitem__(slice(2), map(round, sides)),
                    form="%.0f",
                    speed=4,
                    constant=True,
                )
                if s.selection.row is not None:
                    ui.check("Follow the selected agent", False, lambda wanted: follow.__setitem__(0, wanted))

        def checked(path: Path) -> Path:
            path = path if path.suffix else path.with_name(path.name + suffix)
            check_output(path, s.inputs())
            check_size(*size)
            return path

        def start(path: Path) -> None:
            self._started(path)
            scene = s.editing.document.scene
            s.exporter.start(scene, s.picture(), s.playback.drawn_step, path, (size[0], size[1]), follow[0])

        self._dialogs.choose_file("Export", self._suggested, start, saving=checked, extras=extras)
