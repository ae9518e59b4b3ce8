"""Findings that need no labels: the summary, communities, coordination and anomalies."""
