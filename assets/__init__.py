"""Built-in maps, presets, the font and the bundled policy."""
