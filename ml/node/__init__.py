"""The node engine, which scores an account from its own inputs and its neighbourhood."""
