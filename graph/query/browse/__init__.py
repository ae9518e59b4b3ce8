"""Look at one user or tweet, and find them. Every list is cut short, so a hub costs no more."""
