"""The editor without its window: edits, history, tools, and the processes that work for it."""
