"""Writes rollouts as files."""
