"""Safety figures of one agent in each rollout. docs/safety.md defines them. Needs neither torch nor Taichi."""

from shred_learn.evaluation.safety.figures import FIGURES, Figure, safety_table

__all__ = ["FIGURES", "Figure", "safety_table"]
