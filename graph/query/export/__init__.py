"""What an export holds, as a series of frames. `app.output.export` puts them into files."""
