"""Bot detection: what is known of accounts, the models, their training and their reasons."""
