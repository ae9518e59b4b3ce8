"""The ways out of the graph: guarded Cypher, saved queries, browsing and exports."""
