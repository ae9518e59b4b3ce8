"""The whole graph as parts of bounded size, whatever its labels and properties, and back."""
