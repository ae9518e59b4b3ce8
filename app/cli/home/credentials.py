"""Print the Neo4j login as JSON, for your own Neo4j tools."""

from app.cli.common import Study, print_json
lazy from app.stack import servers


def command(study: Study = None) -> None:
    login = servers.connect().settings
    password = login.neo4j_password.get_secret_value()
    print_json({"bolt_url": login.neo4j_uri, "user": login.neo4j_user, "password": password})
