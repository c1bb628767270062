"""The open document, and the edit that is under way."""

from shred_sim.scenario.model import Scenario
from shred_sim.scenario.overlay import edited_scene
from shred_studio.editor.document import Document


class Editing:
    def __init__(self, document: Document) -> None:
        self.open(document)

    def open(self, document: Document) -> None:
        self.document = document
        self.draft: Scenario | None = None  # what a gesture would commit if it ended now

    @property
    def scenario(self) -> Scenario:
        """As the window shows it: with the draft, if there is one."""
        return self.draft or self.document.scenario

    @property
    def played(self) -> Scenario:
        """That, unless the draft changes the map, which takes too long to compile while the pointer moves."""
        committed = self.document.scenario
        return self.scenario if self.scenario.map_edits == committed.map_edits else committed

    def commit(self, label: str, scenario: Scenario, gesture: object = None) -> None:
        edited_scene(self.document.unedited_scene, scenario)  # refuses a time that the log does not have
        self.document.history.commit(label, scenario, gesture)
