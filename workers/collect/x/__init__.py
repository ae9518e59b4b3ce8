"""Collecting from X: by id, and by guessing Snowflake ids (Alhosseini 2023, chapter 3)."""
