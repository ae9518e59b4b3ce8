"""Follow Bluesky's Jetstream into the graph."""
