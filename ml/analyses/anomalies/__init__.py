"""Signs of automation that need no labels, and the ranking that they give."""
