"""What the window remembers between uses."""

from contextlib import suppress
from typing import Annotated, Literal

import msgspec

from shred_sim.files import home, replacing
from shred_studio.editor.panels import Panels


class Preferences(msgspec.Struct):
    theme: Literal["dark", "light"] = "dark"
    scale: Annotated[float, msgspec.Meta(ge=0.5, le=3)] = 1.0
    plots: bool = True  # under the timeline
    scale_chosen: bool | None = None  # by the user. Older files do not say
    recent: list[str] = []
    panels: Panels = msgspec.field(default_factory=Panels)
    hints_done: bool = False

    def __post_init__(self) -> None:
        if self.scale_chosen is None:
            self.scale_chosen = self.scale != 1.0

    @staticmethod
    def load() -> "Preferences":
        with suppress(OSError, msgspec.MsgspecError):
            return msgspec.json.decode((home() / "preferences.json").read_bytes(), type=Preferences)
        return Preferences()

    def save(self) -> None:
        with suppress(OSError), replacing(home() / "preferences.json") as draft:  # not worth interrupting anyone for
            draft.write_bytes(msgspec.json.encode(self))

    def remember(self, source: str) -> None:
        self.recent = [source, *(other for other in self.recent if other != source)][:10]
        self.save()
