"""What is particular to the terminal, in a file named like the command: local files and tables.

An operation without a view here still has its command, and prints its result plainly.
"""
