"""Two slices side by side. They are called `a` and `b`, and a change runs from a to b."""
