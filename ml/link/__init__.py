"""The pair engine, which scores a reader and a tweet at a time."""
