"""Who will engage with a tweet next: a shortlist from walks, and trees that order it."""
