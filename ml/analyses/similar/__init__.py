"""The accounts or posts that are most like a given one, by their ties, their words or both."""
