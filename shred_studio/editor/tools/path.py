"""Draws the path of an action, point by point."""

from dataclasses import replace

from shred_sim.scenario.actions.model import Action
from shred_sim.scenario.model import Point, Scenario
from shred_studio.editor import edits
from shred_studio.editor.action_edits import with_action
from shred_studio.editor.tool import Gesture, Line, Mark, Tool


class PathTool(Tool):
    label = "Path"
    icon = "route"
    shortcut = "T"
    hint = "Click the points that the selected agent is to follow. They join its open path, or start a new action."
    place = 72

    def press(self, point: Point, shift: bool) -> Gesture | None:
        selection = self.session.selection
        actor, opened = selection.actor(), selection.open_action()
        if actor is None:
            self.session.notices.error = "Select an agent or a region first; then click the points of its path."
            return None
        index = selection.action if opened and opened.path and selection.action is not None else len(actor.actions)
        selection.action = index

        def extended(pointer: list[Point]) -> Scenario:
            end = edits.rounded(pointer[-1])
            action = replace(opened, path=(*opened.path, end)) if opened and opened.path else Action(path=(end,))
            return edits.put(self.scenario, with_action(actor, index, action))

        return Gesture("Add path point", extended)

    def marks(self, pointer: Point, hovering: bool) -> list[Mark]:
        actor, opened = self.session.selection.actor(), self.session.selection.open_action()
        if not (hovering and actor and opened and opened.path):
            return []
        return [Line([(opened.path[-1][0], opened.path[-1][1]), pointer], actor.type)]
