"""The icons, which are letters of the window's fonts. After a change here, run `python -m tools.fonts`."""

_PRIVATE_USE = 0xE000
# By their names in Tabler Icons.
_NAMES = """
    adjustments-horizontal arrow-right arrow-up arrows-exchange arrows-split barrier-block bike bolt box brush car
    chart-line check chevron-down chevron-left chevron-right chevron-up clock columns-2 copy crosshair download eraser
    file flag focus-2 folder folder-open gauge git-branch history home layout-grid lock lock-open login-2 map maximize
    octagon-minus pencil pin pinned-off player-pause player-play player-skip-back player-stop plus pointer polygon
    refresh restore route ruler-measure search square-dashed stack-2 star table tag tallymark-4 target timeline
    traffic-cone traffic-lights trash walk x zoom-in zoom-out
"""
ICONS = {name: chr(_PRIVATE_USE + k) for k, name in enumerate(_NAMES.split())}


def with_icon(icon: str, text: str) -> str:
    return f"{ICONS[icon]}  {text}"
