"""Collect from Bluesky or X."""
