"""What the service keeps about its own work: jobs, the change log, cursors and ledgers."""
