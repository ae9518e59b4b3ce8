"""What the X collector keeps in Neo4j, where neither a crash nor an emptied Redis can lose it."""
