"""One file a tool. Any subclass of `Tool` here gets its button, shortcut, hint and line of help."""
