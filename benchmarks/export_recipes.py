"""What people write in place of `export` and `analyze network`. Each prints one number."""

import json
import os
import sys

from neo4j import GraphDatabase, Session

# Neo4j adds the weights up, and each user's attributes come once.
EDGES = """
    MATCH (a:User)-[:RETWEETED]->(:Tweet)<-[:POSTED]-(b:User) WHERE a <> b
    RETURN a.id, b.id, count(*)
"""
USERS = """
    UNWIND $ids AS id MATCH (u:User {id: id})
    RETURN id, u {label: u.screen_name, .screen_name, .name, .followers_count, .following_count,
        .verified, bot_label: u.label, .bot_score, .pagerank, .community}
"""
WRITE = """
    UNWIND $rows AS row MATCH (u:User {id: row[0]}) SET u.nx_pagerank = row[1], u.nx_group = row[2]
"""
ENGAGEMENTS = """
    MATCH (u:User)-[r:LIKED|RETWEETED|REPLIED|QUOTED|SHOWN]->(t:Tweet)
    RETURN u.id AS user_id, t.id AS tweet_id, type(r) AS action, toString(r.at) AS at
"""


def network(session: Session):
    import networkx as nx

    graph = nx.DiGraph()
    graph.add_weighted_edges_from(session.run(EDGES))
    return nx, graph


def gexf(session: Session, out: str) -> int:
    nx, graph = network(session)
    for id, values in session.run(USERS, ids=list(graph)):
        graph.nodes[id].update((key, value) for key, value in values.items() if value is not None)
    nx.write_gexf(graph, out, prettyprint=False)
    return graph.number_of_edges()


def analyze(session: Session) -> float:
    nx, graph = network(session)
    ranks = nx.pagerank(graph)
    both = nx.Graph()
    for a, b, weight in graph.edges(data="weight"):
        both.add_edge(a, b, weight=weight + graph.succ[b].get(a, {}).get("weight", 0))
    groups = nx.community.louvain_communities(both, seed=0)
    rows = [[id, ranks[id], number] for number, group in enumerate(groups) for id in group]
    for first in range(0, len(rows), 10_000):
        session.run(WRITE, rows=rows[first : first + 10_000]).consume()
    return nx.community.modularity(both, groups)


def csv(session: Session, out: str) -> int:
    rows = session.run(ENGAGEMENTS).to_df()
    rows.to_csv(out, index=False)
    return len(rows)


if __name__ == "__main__":
    login = json.loads(os.environ["LOGIN"])
    recipe = {"gexf": gexf, "analyze": analyze, "csv": csv}[sys.argv[1]]
    auth = (login["user"], login["password"])
    with (
        GraphDatabase.driver(login["bolt_url"], auth=auth, notifications_min_severity="OFF") as db,
        db.session(database="neo4j", fetch_size=-1) as session,
    ):
        print(recipe(session, *sys.argv[2:]))
