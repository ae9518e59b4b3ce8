"""Accounts that repeatedly do the same thing at the same time."""
