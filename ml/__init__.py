"""Features, sampling, models and their evaluation. Knows arrays, never Cypher."""
