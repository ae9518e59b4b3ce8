"""Summaries, networks, coordination and anomalies."""
