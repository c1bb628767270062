"""What acts in the simulator, how it learns and how well it does."""
