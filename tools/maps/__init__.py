"""Makes the built-in maps with SUMO: `python -m tools.maps`."""
