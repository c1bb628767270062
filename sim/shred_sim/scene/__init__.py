"""Maps, logs and their geometry. Imports neither torch nor Taichi."""
