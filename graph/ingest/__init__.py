"""The way into the graph: format readers, the loader, the writer and the offline import."""
