from app.cli.common import Study


def command(study: Study = None) -> None:
    """Stop the study's servers. Its data stays."""
    from app.stack import servers
    from app.stack.home import Home

    home = Home.find()
    print(f"The study {home.name} {'has stopped' if servers.down(home) else 'was not running'}.")
