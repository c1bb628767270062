"""The hints that lead a new user to a first fan-out. They are shown until it has been played, or they are dismissed."""

from collections.abc import Callable
from dataclasses import dataclass

from shred_studio.editor.session import Session
from shred_studio.editor.toolbox import Toolbox
from shred_studio.editor.tools.brush import BrushTool


@dataclass(frozen=True)
class Hint:
    icon: str
    title: str
    text: str
    followed: Callable[[Session, Toolbox], bool]


def _has_edited(session: Session) -> bool:
    return session.editing.document.history.undo_label is not None


HINTS = (
    Hint(
        BrushTool.icon,
        "Take the brush",
        "It is second in the toolbar at the left. Or press B.",
        lambda session, tools: isinstance(tools.chosen, BrushTool) or _has_edited(session),
    ),
    Hint(
        "car",
        "Paint some traffic",
        "Zoom in with the wheel, and drag along a lane. For pedestrians, press 2 and drag along a pavement.",
        lambda session, _: _has_edited(session),
    ),
    Hint(
        "arrows-split",
        "Let it fan out",
        "The policy plays the scenario many times over, after each edit or at F5.",
        lambda session, _: session.dispatcher.fanned,
    ),
    Hint(
        "player-play",
        "Play the futures",
        "Each line is one of them. F zooms to them, and Space plays them. With Select (V), click an agent for its own.",
        lambda session, _: session.playback.playing,
    ),
)


class Hints:
    def __init__(self, session: Session, tools: Toolbox) -> None:
        self._session, self._tools = session, tools
        self.place: int | None = None  # in `HINTS`, of the one that is shown

    def begin(self) -> None:
        self.place = 0

    def end(self) -> None:
        self.place, self._session.preferences.hints_done = None, True
        self._session.preferences.save()

    def keep_up(self) -> None:
        while self.place is not None and HINTS[self.place].followed(self._session, self._tools):
            self.place += 1
            if self.place == len(HINTS):
                self.end()
