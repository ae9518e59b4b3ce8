"""Numbered Cypher files, applied in order by `graph.core.migrate`."""
