"""What leaves a study as a file: exports, reports and methods."""
