"""The icons, which are letters of the window's fonts. After a change here, run `python -m tools.fonts`."""

_PRIVATE_USE = 0xE000
# By their names in Tabler Icons.
_NAMES = """
    adjustments-horizontal alert-triangle arrow-back-up arrow-forward-up arrow-left arrow-right arrow-up
    arrows-exchange arrows-split tallymark-4 barrier-block bike bolt box brush bulb car car-crash chart-line check
    chevron-down chevron-left chevron-right chevron-up circle-check circle-x clock columns-2 copy crosshair
    device-floppy download eraser external-link eye eye-off file file-plus flag flask focus-2 folder folder-open gauge
    git-branch hand-stop help history home hourglass info-circle keyboard layout-grid link list lock lock-open login-2
    map map-pin maximize minus moon movie octagon-minus pencil photo pin pinned-off player-pause player-play
    player-skip-back player-skip-forward player-stop player-track-next player-track-prev plus pointer polygon refresh
    repeat restore road route ruler-measure school search share-2 square-dashed square-plus-2 stack-2 star sun table
    tag target timeline traffic-cone traffic-lights trash unlink variable walk x zoom-in zoom-out
"""
ICONS = {name: chr(_PRIVATE_USE + k) for k, name in enumerate(_NAMES.split())}


def with_icon(icon: str, text: str) -> str:
    return f"{ICONS[icon]}  {text}"
