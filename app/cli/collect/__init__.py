import typer

from app.cli.common import add_commands

command = typer.Typer(help="Collect from Bluesky or X.", no_args_is_help=True)
add_commands(command, __name__)
