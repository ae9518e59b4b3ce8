"""The jobs that train, evaluate, track and apply models."""
