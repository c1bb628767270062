"""What an agent does, and when. docs/actions.md describes the keys."""
