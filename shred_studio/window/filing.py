"""Opening, saving, exporting and quitting, with the questions that keep work from being lost."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import dearpygui.dearpygui as dpg

from shred_sim.scenario.model import Scenario, Start
from shred_sim.scenario.scene_keys import absolute
from shred_sim.scenario.sources import files_in, is_yaml, open_scenario
from shred_sim.scene.formats import BUILTIN, read_scene, scenes_in
from shred_studio.editor import document as documents
from shred_studio.editor import thumbnails
from shred_studio.editor.browsing import OPENABLE, POLICIES, SCENARIOS, TABLES
from shred_studio.editor.document import Document
from shred_studio.editor.messages import Status
from shred_studio.editor.results import Study
from shred_studio.editor.session import Session
from shred_studio.editor.train_form import TrainForm
from shred_studio.samples import Sample, fetch
from shred_studio.window.dialogs import Dialogs
from shred_studio.window.export_dialog import ExportDialog
from shred_studio.window.waiting import wait_for


class Filing:
    dialogs: Dialogs

    def __init__(
        self, session: Session, training: TrainForm, source: str | None, draw: Callable[[Status], object]
    ) -> None:
        """`draw` shows a frame with a status, while a map is being opened."""
        self._session, self._training, self._draw = session, training, draw
        # Where to open from, and where to write, which is not among a data set's files.
        self._browsed = self._folder = Path.cwd()
        self._file, self._scenes = 0, 1
        self._export: ExportDialog | None = None
        self.at_start = False  # whether the start screen is shown
        self._list(source)

    def scene_label(self) -> str:
        parts = [f"file {self._file + 1} of {len(self._files)}"] * (len(self._files) > 1)
        return ", ".join(
            parts + [f"{self._session.editing.scenario.map.index + 1} of {self._scenes}"] * (self._scenes > 1)
        )

    def can_turn(self, by: int) -> bool:
        return self._turned(by) is not None

    def show_start(self) -> None:
        self._keep_thumbnail()
        self.at_start, self._session.playback.playing = True, False

    def leave_start(self) -> None:
        self.at_start = False

    def new(self, map_name: str) -> None:
        """With nobody on the map."""
        empty: Scenario = replace(open_scenario(BUILTIN + map_name), traffic=(0, 0, 0))
        self._open(Document.open(empty, BUILTIN + map_name), None)

    def choose_and_open(self, folders: bool = False) -> None:
        title = "Open a folder of scenes" if folders else "Open a scenario or scene"
        self.dialogs.choose_file(
            title, self._browsed, lambda path: self.open(str(path)), OPENABLE, SCENARIOS, folders=folders
        )

    def open(self, source: str, as_copy: bool = False) -> None:
        first = files_in(source)[0]
        self._open(self._read(first, as_copy=as_copy), None if as_copy else source)

    def _open(self, document: Document, source: str | None) -> None:
        """It has been read first, since a bad file must not cost the open one."""

        def show() -> None:
            self._keep_thumbnail()
            self._show(document)
            self._list(source)

        self._when_saved(show)

    def add_tracks(self) -> None:
        def add(path: Path) -> None:
            old = self._session.editing.document
            ref = replace(old.scenario.map, tracks=(*old.scenario.map.tracks, str(path)))
            scenario = replace(old.scenario, map=ref, start=Start.LOG, traffic=None)
            document = Document(scenario, wait_for(partial(read_scene, ref), self._draw, True), old.path, old.original)
            document.saved = old.saved
            self._show(document)

        self.dialogs.choose_file("Add a CSV of tracks to this map", self._browsed, add, TABLES)

    def open_sample(self, sample: Sample) -> None:
        def download() -> None:
            self.open(str(wait_for(partial(fetch, sample), self._draw, True, f"Downloading {sample.name}…")))

        self.dialogs.ask(f"Download {sample.name}?", f"{sample.about}\n\n{sample.terms}", {"Accept": download})

    def refresh(self) -> None:
        if self._export:
            self._export.refresh()

    def turn(self, by: int) -> None:
        """To the next or previous scene of a shard, and then of the folder."""
        if (turned := self._turned(by)) is None:
            return
        file, index = turned

        def show() -> None:
            self._file, self._scenes = file, 1  # a bad file can then be stepped past
            self._show(self._read(self._files[file], index or None))
            self._count_scenes()

        self._when_saved(show)

    def _turned(self, by: int) -> tuple[int, int] | None:
        """The file and scene that come so much later, if there are any."""
        file, index = self._file, self._session.editing.scenario.map.index + by
        if not (self._scenes > 1 and 0 <= index < self._scenes):
            file, index = file + by, 0
        return (file, index) if 0 <= file < len(self._files) else None

    def save(self, then: Callable[[], None] = lambda: None) -> None:
        document, path = self._session.editing.document, self._session.editing.document.path
        if path is None:
            self.save_as(then)
        elif document.changed_on_disk:
            answers = {"Replace": lambda: self._write(path, then), "Save as…": lambda: self.save_as(then)}
            self.dialogs.ask(
                "The file has changed", f"{path} was changed by another program after it was opened here.", answers
            )
        else:
            self._write(path, then)

    def save_as(self, then: Callable[[], None] = lambda: None) -> None:
        start = self._session.editing.document.path or self._suggestion(".yaml")
        self.dialogs.choose_file(
            "Save the scenario", start, lambda path: self._write(path, then), SCENARIOS, saving=_as_yaml
        )

    def save_failure(self, study: Study, row: int) -> None:
        s = self._session

        def write(path: Path) -> None:
            dpg.set_clipboard_text(s.studies.save_failure(study, row, path))
            s.notices.note(f"Saved {path.name}, and copied the command that checks it.")

        start = self._suggestion(f"-failure-{row + 1}.yaml")
        self.dialogs.choose_file(
            "Save the failure", start, write, SCENARIOS, saving=lambda path: self._writable(_as_yaml(path))
        )

    def save_table(self) -> None:
        s = self._session

        def checked(path: Path) -> Path:
            return self._writable(path if path.suffix.lower() == ".csv" else path.with_name(path.name + ".csv"))

        def write(path: Path) -> None:
            s.tables.save_csv(path)
            s.notices.note(f"Wrote {path}")

        self.dialogs.choose_file(
            "Save the table", self._suggestion(f"-{s.tables.source}.csv"), write, TABLES, saving=checked
        )

    def choose_policy(self) -> None:
        self.dialogs.choose_file(
            "Choose a policy file", self._folder, lambda path: self._session.options.use_policy(str(path)), POLICIES
        )

    def export(self, suffix: str) -> None:
        self._export = ExportDialog(self._session, self.dialogs, self._suggestion(suffix), self._write_beside)

    def _write_beside(self, path: Path) -> None:
        self._folder = path.parent

    def quit(self) -> None:
        run = self._training.run
        if run and run.running:
            answers = {"Stop and quit": lambda: self._when_saved(self._stop)}
            self.dialogs.ask("Training is running", "Quitting saves and stops it. It can be resumed later.", answers)
        else:
            self._when_saved(self._stop)

    def offer_recovery(self) -> None:
        for file in documents.abandoned()[:1]:

            def recover(file: Path = file) -> None:
                self._show(wait_for(partial(documents.recover, file), self._draw))
                self._session.recovery.keep(self._session.editing.document)
                documents.discard(file)
                self._list(None)

            answers: dict[str, Callable[[], object]] = {"Recover": recover, "Discard": partial(documents.discard, file)}
            self.dialogs.ask("Unsaved work", "Shred Studio ended without saving a scenario.", answers, "Later")

    def _stop(self) -> None:
        dpg.stop_dearpygui()  # after this frame, whatever becomes of the thumbnail
        self._keep_thumbnail()

    def _keep_thumbnail(self) -> None:
        """Of the open file, as it was last looked at, unless that shows changes which the file lacks."""
        s = self._session
        if self._recent and not s.editing.document.modified and not self.at_start:
            thumbnails.keep(s.painter, s.picture(), self._recent, s.preferences.recent)

    def _read(self, file: str, index: int | None = None, as_copy: bool = False) -> Document:
        return wait_for(lambda: Document.open(open_scenario(file, index), file, as_copy), self._draw, cancellable=True)

    def _show(self, document: Document) -> None:
        wait_for(partial(self._session.show, document), self._draw)
        self.leave_start()

    def _list(self, source: str | None) -> None:
        self._files, self._file = [absolute(file) for file in files_in(source)] if source else [], 0
        self._count_scenes()
        self._recent = absolute(source) if source else ""  # how the recent files name the open one
        if source:
            self._session.preferences.remember(self._recent)
            self._browsed = Path(self._files[0]).parent if Path(source).exists() else self._browsed
            self._folder = self._browsed if is_yaml(source) else self._folder

    def _count_scenes(self) -> None:
        shard = self._files and not is_yaml(self._files[self._file])
        self._scenes = len(scenes_in(self._files[self._file])) if shard else 1

    def _writable(self, path: Path) -> Path:
        self._session.inputs().check_output(path)
        return path

    def _suggestion(self, ending: str) -> Path:
        stem = "".join(c if c.isalnum() else "-" for c in self._session.editing.scenario.title.lower()).strip("-")
        return self._folder / ((stem or "scenario") + ending)

    def _write(self, path: Path, then: Callable[[], None]) -> None:
        s = self._session
        s.editing.document.save(path)
        self._recent = str(path)
        s.preferences.remember(self._recent)
        s.notices.status, self._folder = Status(f"Saved {path}"), path.parent
        then()

    def _when_saved(self, then: Callable[[], None]) -> None:
        if not self._session.editing.document.modified:
            return then()
        answers = {"Save": lambda: self.save(then), "Discard": then}
        self.dialogs.ask(
            "Save the changes?", f"'{self._session.editing.scenario.title}' has changes that are not saved.", answers
        )


def _as_yaml(path: Path) -> Path:
    return path if is_yaml(path) else path.with_name(path.name + ".yaml")
