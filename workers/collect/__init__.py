"""Collection from Bluesky and X."""
