"""Make the window's two fonts: the letters that pictures use, in two weights, with the icons that the window names.

    python -m tools.fonts INTER TABLER

INTER is a folder with Inter-SemiBold.otf, such as that of Debian's fonts-inter. TABLER is the `dist` folder of npm's
@tabler/icons-webfont. Dear PyGui draws a label in one font, which is why letters and icons share a file.
It also makes the TrueType copy of the pictures' font that PDFs embed.
"""

import re
import sys
from pathlib import Path

from fontTools.fontBuilder import FontBuilder
from fontTools.misc.transform import Identity, Transform
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.transformPen import TransformPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTFont

from shred_studio.render.canvas import FONT, PDF_FONT
from shred_studio.window.icons import ICONS

_ICON_EM = 1.2  # an icon's square, against the size of the letters
_CURVE_ERROR = 2.0  # in font units
_NOTICE = "Inter, by The Inter Project Authors (SIL OFL 1.1), and Tabler Icons, by Paweł Kuna (MIT)"

Outline = tuple[TTFont, str, Transform]  # a glyph of a font, and where it goes


def letters(font: TTFont, codes: list[int]) -> dict[str, tuple[int, Outline]]:
    return {f"uni{code:04X}": (code, (font, font.getBestCmap()[code], Identity)) for code in codes}


def icons(tabler: Path, text: TTFont) -> dict[str, tuple[int, Outline]]:
    """Each is centred on the height of a capital."""
    font = TTFont(tabler / "fonts" / "tabler-icons.ttf")
    codes = dict(re.findall(r'\.ti-([\w-]+):before \{\s*content: "\\(\w+)"', (tabler / "tabler-icons.css").read_text()))
    scale = _ICON_EM * text["head"].unitsPerEm / font["head"].unitsPerEm
    middle = (font["hhea"].ascent + font["hhea"].descent) / 2
    place = Transform(scale, 0, 0, scale, 0, text["OS/2"].sCapHeight / 2 - scale * middle)
    cmap = font.getBestCmap()
    return {name: (ord(letter), (font, cmap[int(codes[name], 16)], place)) for name, letter in ICONS.items()}


def write(text: TTFont, glyphs: dict[str, tuple[int, Outline]], family: str, weight: str, path: Path) -> None:
    outlines = {".notdef": (text, ".notdef", Identity)} | {name: outline for name, (_, outline) in glyphs.items()}
    drawn, widths = {}, {}
    for name, (font, source, place) in outlines.items():
        pen, glyph = TTGlyphPen(None), font.getGlyphSet()[source]
        glyph.draw(TransformPen(Cu2QuPen(pen, _CURVE_ERROR, reverse_direction="CFF " in font), place))
        drawn[name], widths[name] = pen.glyph(), round(glyph.width * place.xx)
    builder = FontBuilder(text["head"].unitsPerEm)
    builder.setupGlyphOrder(list(drawn))
    builder.setupCharacterMap({code: name for name, (code, _) in glyphs.items()})
    builder.setupGlyf(drawn)
    builder.setupHorizontalMetrics({name: (widths[name], drawn[name].xMin) for name in drawn})
    builder.setupHorizontalHeader(ascent=text["hhea"].ascent, descent=text["hhea"].descent)
    postscript = f"{family}-{weight}".replace(" ", "")
    builder.setupNameTable({"familyName": family, "styleName": weight, "psName": postscript, "copyright": _NOTICE})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)


def main(inter: Path, tabler: Path) -> None:
    regular, bold = TTFont(FONT), TTFont(inter / "Inter-SemiBold.otf")
    codes = list(regular.getBestCmap())
    for weight, font in (("Regular", regular), ("Bold", bold)):
        glyphs = letters(font, codes) | icons(tabler, font)
        write(font, glyphs, "Shred Window", weight, FONT.with_name(f"Window-{weight}.ttf"))
    write(regular, letters(regular, codes), "Inter", "Regular", PDF_FONT)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
