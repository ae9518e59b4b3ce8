"""What an export holds, as a series of frames. `workers.export` puts them into files."""
