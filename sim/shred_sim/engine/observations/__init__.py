"""What agents are told: named features for a policy, and plain quantities for a planner. Needs no Taichi."""
