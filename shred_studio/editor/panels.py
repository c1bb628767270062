"""Where the window's panels lie. Sizes are in pixels at an interface scale of 100%."""

from typing import Annotated, NamedTuple

import msgspec

MENU_PX, STATUS_PX, TOOLBAR_PX, GAP_PX = 24, 34, 40, 4
LEFT_PX, RIGHT_PX, TIMELINE_PX = 220, 344, 76  # the least that their contents fit into
_WITH_TRACKS_PX = 104  # the timeline's height with all of its tracks, and no plots
_LEAST_MAP_PX, _GOOD_MAP_PX = (
    (340, 200),
    320,
)  # width and height, and the height that it keeps before the timeline grows
_WITH_PLOTS_PX, _WITH_PLOTS_SHARE = (220, 320), 0.28  # the timeline's height, of the room that it shares with the map
DRAWER_SHARES = (0.3, 0.75)

Share = Annotated[float, msgspec.Meta(gt=0, lt=1)]


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class Panels(msgspec.Struct):
    """The sizes that the user has asked for. A small window gives less, and does not forget them."""

    left: float = LEFT_PX
    right: float = RIGHT_PX
    timeline: float | None = None  # until it is dragged, as tall as suits the window
    drawer: Share = 0.36  # of the window's height
    table: Share = 0.6  # of the drawer's width

    def boxes(self, width: float, height: float, drawer_open: bool, plots: bool) -> dict[str, Box]:
        """Of each panel, and of each divider: the gap that is dragged to resize the panel of its name."""
        least_width = TOOLBAR_PX + LEFT_PX + RIGHT_PX + 2 * GAP_PX + _LEAST_MAP_PX[0]
        least_height = MENU_PX + _LEAST_MAP_PX[1] + GAP_PX + TIMELINE_PX + STATUS_PX
        width, height = max(width, least_width), max(height, least_height)  # a smaller window shows a part
        spare = width - least_width
        right = _within(self.right, RIGHT_PX, RIGHT_PX + spare)
        left = _within(self.left, LEFT_PX, LEFT_PX + spare - (right - RIGHT_PX))
        top, tall, least = MENU_PX, height - MENU_PX - STATUS_PX, _LEAST_MAP_PX[1] + GAP_PX
        upper = _within(tall * (1 - self.drawer), least + TIMELINE_PX, tall) if drawer_open else tall
        timeline = _within(self.timeline or _suitable_timeline(upper, plots), TIMELINE_PX, upper - least)
        map_x, end_x = TOOLBAR_PX + left + GAP_PX, width - right - GAP_PX
        timeline_y, drawer_y = top + upper - timeline, top + upper + GAP_PX
        return {
            "toolbar": Box(0, top, TOOLBAR_PX, tall),
            "left": Box(TOOLBAR_PX, top, left, upper),
            "map": Box(map_x, top, end_x - map_x, timeline_y - GAP_PX - top),
            "timeline": Box(map_x, timeline_y, end_x - map_x, timeline),
            "drawer": Box(TOOLBAR_PX, drawer_y, end_x - TOOLBAR_PX, max(top + tall - drawer_y, 0)),
            "right": Box(width - right, top, right, tall),
            "start": Box(0, top, width, tall),
            "status": Box(0, top + tall, width, STATUS_PX),
            "left divider": Box(map_x - GAP_PX, top, GAP_PX, upper),
            "right divider": Box(end_x, top, GAP_PX, tall),
            "timeline divider": Box(map_x, timeline_y - GAP_PX, end_x - map_x, GAP_PX),
            "drawer divider": Box(TOOLBAR_PX, top + upper, end_x - TOOLBAR_PX, GAP_PX * drawer_open),
        }

    def drag(self, name: str, x: float, y: float, boxes: dict[str, Box]) -> None:
        """Take the middle of a panel's divider to a point."""
        box = boxes[name]
        if name == "left":
            self.left = max(x - GAP_PX / 2 - box.x, LEFT_PX)
        elif name == "right":
            self.right = max(box.x + box.width - x - GAP_PX / 2, RIGHT_PX)
        elif name == "timeline":
            self.timeline = max(box.y + box.height - y - GAP_PX / 2, TIMELINE_PX)
        else:
            self.drawer = _within(1 - (y - GAP_PX / 2 - MENU_PX) / boxes["right"].height, *DRAWER_SHARES)

    def reset(self) -> None:
        for name, size in msgspec.structs.asdict(Panels()).items():
            setattr(self, name, size)


def _suitable_timeline(room: float, plots: bool) -> float:
    if plots and room >= _GOOD_MAP_PX + _WITH_PLOTS_PX[0]:
        return _within(room * _WITH_PLOTS_SHARE, *_WITH_PLOTS_PX)
    return _WITH_TRACKS_PX if room >= _GOOD_MAP_PX + GAP_PX + _WITH_TRACKS_PX else TIMELINE_PX


def _within(value: float, least: float, most: float) -> float:
    return max(min(value, most), least)
