"""Summaries, topics, networks, comparisons, coordination and anomalies."""
