"""Public pages on which people lend the Snowflake collector their X token."""
