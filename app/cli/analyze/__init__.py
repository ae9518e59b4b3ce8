import typer

from app.cli.common import add_commands

command = typer.Typer(help="Summaries, networks, coordination and anomalies.", no_args_is_help=True)
add_commands(command, __name__)
