"""The scenarios that ship with the package, as the window offers them."""

from dataclasses import dataclass
from importlib.resources import files
from itertools import takewhile
from pathlib import Path

_FIRST = "school-crossing"
_OF_CATALOGUE = "-style-"


@dataclass(frozen=True)
class Example:
    path: Path

    @property
    def catalogue(self) -> str:
        """That it is modelled on, such as "NCAP", if any."""
        return self.path.stem.rpartition(_OF_CATALOGUE)[0].upper()

    @property
    def title(self) -> str:
        return as_title(self.path.stem.rpartition(_OF_CATALOGUE)[2])

    @property
    def label(self) -> str:
        return f"{self.catalogue}-style: {self.title.lower()}" if self.catalogue else self.title

    @property
    def about(self) -> str:
        """The comment that its file begins with."""
        lines = takewhile(lambda line: line.startswith("#"), self.path.read_text("utf-8").splitlines())
        return " ".join(line.lstrip("# ") for line in lines)


def examples() -> list[Example]:
    """The one to start with comes first, and the catalogues' last."""
    found = map(Example, Path(str(files("shred_scenarios"))).glob("*.yaml"))
    return sorted(found, key=lambda example: (example.path.stem != _FIRST, example.catalogue, example.path))


def as_title(file_name: str) -> str:
    """Such as "Car park" for car-park, and "T-junction" for t-junction."""
    first, _, rest = file_name.partition("-")
    return (f"{first}-{rest}" if len(first) == 1 else file_name.replace("-", " ")).capitalize()
