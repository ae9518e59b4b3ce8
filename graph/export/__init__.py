"""What an export holds, as a series of frames. `app.export` puts them into files."""
