"""Lets a notebook draw scenarios and rollouts. The pictures are a layer above, which is looked up only then."""

from importlib import import_module


class DrawsItself:
    def _repr_png_(self) -> bytes | None:
        png: bytes | None = import_module("shred_studio.stored").notebook_picture(self)
        return png
