"""Self-play training with PPO."""
