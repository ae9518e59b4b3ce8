"""Writes the frames of `graph.export` as files, whole or not at all."""
