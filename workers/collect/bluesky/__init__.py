"""Follow Bluesky's Jetstream into the graph, and fetch its history."""
