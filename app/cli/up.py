from app.cli.common import AsJson, Study, note, print_json
from app.startup_time import skip_array_libraries


def command(study: Study = None, as_json: AsJson = False) -> None:
    """Start the study's servers and print their addresses."""
    from app.stack import environment, processes, servers

    skip_array_libraries()
    db = servers.connect(*processes.NAMES)
    home = servers.configure()
    for name in environment.unapplied(home):
        note(f"The study was already running; {name} takes effect after `flockgraph down`.")
    api_url, bolt_url = servers.api_url(), db.settings.neo4j_uri
    if as_json:
        print_json(
            {"study": home.name, "home": str(home.path), "api_url": api_url, "bolt_url": bolt_url}
        )
        return
    print(f"The study {home.name} is running in {home.path}")
    print(f"  REST   {api_url}/api/v1  (token: flockgraph token)")
    print(f"  Neo4j  {bolt_url}  (login: flockgraph credentials)")
