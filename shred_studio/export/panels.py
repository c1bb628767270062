"""Several pictures of one size as a lettered figure."""

import xml.etree.ElementTree as ET
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from shred_sim.files import replacing
from shred_studio.export.media import provenance
from shred_studio.render.canvas import SvgCanvas
from shred_studio.render.picture import Painter, Picture
from shred_studio.render.theme import THEMES

_GAP_PX = 6


def save_panels(panels: Sequence[tuple[Painter, Picture]], columns: int, path: Path) -> None:
    first = panels[0][1]
    across, down, paper = first.view.width + _GAP_PX, first.view.height + _GAP_PX, THEMES[first.theme].panel
    size = columns * across - _GAP_PX, -(-len(panels) // columns) * down - _GAP_PX
    keyed = next(
        (k for k, (painter, _) in enumerate(panels) if painter.scene.log), 0
    )  # the key names the log if any has one
    placed = [
        (painter, _lettered(p, k, k == keyed), (k % columns * across, k // columns * down))
        for k, (painter, p) in enumerate(panels)
    ]
    about = "\n".join(provenance(picture) for _, picture in panels)
    with replacing(path) as draft:
        if path.suffix.lower() == ".svg":
            sheet = SvgCanvas(*size, paper, about).root
            for painter, picture, (x, y) in placed:
                sheet.append(panel := painter.svg(picture).root)
                panel.attrib |= {"x": str(x), "y": str(y)}
            ET.ElementTree(sheet).write(draft, "utf-8", xml_declaration=True)
        else:
            image, info = Image.new("RGB", size, paper), PngInfo()
            for painter, picture, corner in placed:
                image.paste(painter.image(picture), corner)
            info.add_itxt("Description", about)
            image.save(draft, "PNG", pnginfo=info)


def _lettered(picture: Picture, k: int, with_key: bool) -> Picture:
    r = picture.rollouts
    assert picture.scenario is not None and r is not None
    remarks = [r.policy] * ("baseline" in r.policy) + ["logged goals"] * (r.goals == "log")
    remarks += ["guessed lights"] * r.lights_guessed
    title = " · ".join([f"({chr(ord('a') + k) if k < 26 else k + 1}) {picture.scenario.title}", *remarks])
    return replace(picture, title=title, hidden=picture.hidden if with_key else picture.hidden | {"key"})
