"""Queries that the rules and a real server are both tested on."""

HONEST = [
    "MATCH (t:Tweet) WHERE t.text CONTAINS 'LOAD CSV' OR t.text = \"CALL dbms.x()\" RETURN t",
    "MATCH (u:User) RETURN u.set, u.delete, u.call, u.load, u.csv, u.show AS settings",
    "MATCH (u:User) RETURN u.id AS call ORDER BY call DESC",
    "WITH 1 AS call WHERE call IN [1] AND call IS NOT NULL RETURN CASE call WHEN 1 THEN call END",
    "WITH {a: 1} AS call CALL db.labels() YIELD label RETURN call.a, call {.a}, label",
    "MATCH (call:Call WHERE call.create)-[merge:SET]->(load:CSV) RETURN {call: 1, drop: merge}",
    "RETURN 1 AS `LOAD CSV`, 2 AS `a``; CALL x.y()`, 'it\\'s; CREATE', '\\\\users'",
    "// CREATE (n)\n/* LOAD CSV ' */ return 1; // done",
    "RETURN 'https://example.org/*' AS a UNION ALL RETURN '\\u00e9' AS a",
    "MATCH (u:User) CALL (u) { MATCH (u)-->(t) RETURN count(t) AS n } RETURN n",
    "CALL { RETURN 1 AS a } OPTIONAL CALL { RETURN 2 AS b } RETURN a, b",
    "OPTIONAL MATCH (u) WHERE EXISTS { (u)-[*1..2]->() } RETURN COUNT { (u)--() }",
    "CALL db.labels()",
    "CALL `db` . /* */ relationshipTypes",
    "CALL db.schema.visualization()",
    "CALL db.schema.nodeTypeProperties()",
    "RETURN datetime.truncate('day', datetime()), duration.inDays(date(), date.statement())",
    "RETURN point.distance(point({x: 0, y: 0}), point({x: 3, y: 4})), DateTime.fromEpochMillis(0)",
    "WITH [1, 2] AS l, 0 AS i RETURN l[i..size(l)], l[0..size(l)], .5, 1e3, 0xFF",
    "RETURN size(range(1, 100000)), range(0, 10000000000, 5000000000), range(2000000000, 1)",
    "UNWIND range(1, 2000000000) AS n RETURN n LIMIT 1",
    "RETURN\u00a01\u2003AS größe",
    "EXPLAIN MATCH (u:User) RETURN u",
    "WITH 1 AS show, 2 AS use, 3 AS load WHERE show IN [use, load] RETURN show AS terminate",
    # Only Cypher 5 accepts this name.
    "WITH 1 AS a$ RETURN a$",
    # Only Cypher 25 accepts these.
    "LET show = 1 FILTER show > 0 RETURN show NEXT LET call = show FOR n IN [call] RETURN n",
    "FOR n IN range(1, 2000000000) RETURN n LIMIT 1",
    "FILTER true RETURN coll.sort([2, 1]), string.join(['a'], '')",
    "RETURN uuid.mostSignificantBits(uuid())",
    "WHEN true THEN RETURN 1 AS a ELSE RETURN 2 AS a",
    "{ RETURN 1 AS a UNION RETURN 2 AS a } UNION ALL RETURN 3 AS a",
    "LET a = 1 RETURN s\"LOAD CSV {a}; \\{ CALL a.b() \\} { s'{ {b: '}'}.b }' }\" AS text",
    "CYPHER 25 EXPLAIN RETURN 1",
    "EXPLAIN CYPHER 5 RETURN 1",
    "cypher 25 LET a = 1 RETURN a",
]

# Only Neo4j's plan shows these to be writes.
WRITES = [
    "MATCH (u:User) SET u.name = 'x'",
    "MATCH (u:User) DETACH DELETE u",
    "WITH 1 AS call MERGE (:User {id: 'new'})",
    "CALL { CREATE (:User {id: 'new'}) } IN TRANSACTIONS",
    "MATCH (u:User) FOREACH (x IN [1] | REMOVE u:User) RETURN u",
    "RETURN 1 AS a UNION INSERT (:User {id: 'new'}) RETURN 1 AS a",
    "EXPLAIN MATCH (u:User) DELETE u",
    "LET id = 'new' RETURN id NEXT CREATE (:User {id: id})",
    "WHEN true THEN CREATE (:User {id: 'new'})",
]

# Ways to spell LOAD CSV.
LOADS = [
    "LOAD CSV",
    "load\ncsv",
    "LOAD/**/CSV",
    "LOAD // '\rCSV",
    "LOAD\u00a0CSV",
    "LOAD\x1cCSV",
    "\\u004cOAD\\u0020CSV",
    "WITH '\\u0027 AS q LOAD CSV",
    "WITH '\\\\' AS `\\` LOAD CSV",
    "/* /* */ LOAD CSV",
    "// \\u000a LOAD CSV",
    "WITH 1 AS call LOAD CSV",
]
