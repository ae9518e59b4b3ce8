"""Commands that manage the home itself. Each file has a `command`, and its docstring is the help."""
