"""The authored description of a situation, and its YAML. Imports neither torch nor Taichi."""
