"""The views of `analyze`."""
