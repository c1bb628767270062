"""Colours. Those of the three types are from Okabe and Ito's palette, which colour-blind readers can tell apart."""

from dataclasses import dataclass

from shred_sim.scene.model import AgentType, Light

Colour = tuple[int, int, int]

LIGHT_COLOURS = {
    Light.RED: (235, 60, 55),
    Light.FLASHING_RED: (235, 60, 55),
    Light.YELLOW: (245, 205, 50),
    Light.GREEN: (50, 205, 110),
}
ALERT: Colour = (240, 70, 70)
ROADWORKS: Colour = (250, 120, 30)
SHADOW: Colour = (0, 0, 0)
FINDING: Colour = (225, 60, 150)
JUNCTION: Colour = (140, 120, 230)
HAS_PRIORITY: Colour = (30, 180, 160)
GIVES_WAY: Colour = (245, 135, 45)


@dataclass(frozen=True)
class Theme:
    ground: Colour
    pavement: Colour
    road: Colour
    bike_lane: Colour
    kerb: Colour
    marking: Colour
    yellow_marking: Colour
    ink: Colour  # text and the log
    panel: Colour
    types: tuple[Colour, Colour, Colour, Colour]
    grounds: tuple[Colour, Colour, Colour]  # by `GroundKind`
    pinned: Colour  # an earlier fan-out

    def of(self, kind: int) -> Colour:
        return self.types[kind - AgentType.VEHICLE]


def blend(first: Colour, second: Colour, share: float) -> Colour:
    """With that share of the second."""
    red, green, blue = (round(a + share * (b - a)) for a, b in zip(first, second, strict=True))
    return red, green, blue


THEMES = {
    "dark": Theme(
        (22, 25, 30), (39, 43, 50), (54, 59, 68), (52, 70, 68), (112, 119, 130), (150, 156, 166), (168, 148, 84),
        (240, 242, 245), (16, 18, 22), ((86, 180, 233), (240, 165, 20), (224, 130, 184), (165, 168, 175)),
        ((47, 51, 58), (62, 59, 56), (48, 58, 78)), (70, 215, 140),
    ),
    "light": Theme(
        (248, 248, 245), (234, 233, 228), (212, 215, 220), (200, 220, 211), (135, 140, 150), (255, 255, 255),
        (214, 184, 90),
        (25, 28, 33), (255, 255, 255), ((0, 114, 178), (225, 125, 0), (190, 75, 145), (110, 113, 120)),
        ((222, 223, 224), (222, 215, 203), (200, 210, 228)), (0, 165, 100),
    ),
}  # fmt: skip
