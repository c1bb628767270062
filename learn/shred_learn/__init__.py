"""What acts in the simulator, how it learns and how well it does."""

import shred_sim  # noqa: F401 - it sets what torch reads as it is imported
