"""From futures to an answer: checks, sweeps and searches, each with a table that has a row for every rollout."""
