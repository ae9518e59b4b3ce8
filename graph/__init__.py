"""Everything that speaks Cypher, and the readers that feed it."""
