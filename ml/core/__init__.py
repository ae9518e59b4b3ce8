"""What every task shares: the `Task` interface, selection, training, evaluation, the registry."""
