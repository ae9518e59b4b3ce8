"""Read the whole graph, whatever its labels and properties, in parts; and write it back."""
