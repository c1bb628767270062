"""Scores for a policy or a baseline."""
