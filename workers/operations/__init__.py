"""What users can ask for."""
