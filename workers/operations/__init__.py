"""What users can ask for. Each file is one command, and each folder a group of commands.

A file declares its operation with `core.operation`, and any small ones on the same thing beside
it. The first line of its docstring is the command's line in `--help`. Every process imports these
files, so they import their work with `lazy import`.
"""
