"""Writes the frames of `graph.query.export` as files, whole or not at all."""
