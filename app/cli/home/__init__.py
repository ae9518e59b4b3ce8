"""Commands that manage the home. Each file has a `command`, and its docstring is the help."""
