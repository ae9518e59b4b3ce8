"""Forecasts of how many likes, retweets, replies and quotes a post will have at a horizon."""
