"""What every worker needs whatever its job: settings, logs and housekeeping."""
