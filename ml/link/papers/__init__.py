"""Published models, one a file, kept for comparison with ours."""
