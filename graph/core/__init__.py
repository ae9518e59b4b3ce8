"""The connection to Neo4j, its schema, and the errors and times that every layer shares."""
