"""Communities in a network between users: who is in them, and what sets each apart."""
