"""Turns a scene and a scenario into tables. Imports neither torch nor Taichi."""
