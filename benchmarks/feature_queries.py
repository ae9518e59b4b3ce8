"""Some of a model's features for a reader and candidates, in Cypher.

Each set comes in two ways: the overlap is gathered from the reader's side, or looked up from each
candidate's. `$since` has the starts of the counters' windows.
"""

_HISTORY = """
    MATCH (u:User {id: $user})
    WITH u, COLLECT {
        MATCH (u)-[r:RETWEETED]->(h) WHERE r.at < $at RETURN h ORDER BY r.at DESC LIMIT 50
    } AS history
"""
_THREE = """
    UNWIND $tweets AS id MATCH (t:Tweet {id: id})
    CALL (t, known) {
        MATCH (t)<-[r:RETWEETED]-(v) WHERE r.at < $at
        RETURN count(*) AS engagements, count(CASE WHEN r.at >= $since[1] THEN 1 END) AS recent,
            sum(%s) AS overlap
    }
    RETURN id, engagements, recent, overlap
"""
_KNOWN = """
    WITH COLLECT {
        UNWIND history AS h MATCH (h)<-[r:RETWEETED]-(v) WHERE r.at < $at RETURN DISTINCT id(v)
    } AS known
"""
_WINDOWS = ", ".join(f"count(CASE WHEN at >= $since[{n}] THEN 1 END)" for n in range(5))
# `common` has, for each of the reader's tweets, how many of the candidate's engagers it shares.
_SIXTEEN = f"""
    CALL (u) {{
        MATCH (u)-[r:RETWEETED]->() WITH r.at AS at WHERE at < $at
        RETURN [count(*), count(CASE WHEN at >= $since[3] THEN 1 END), max(at).epochSeconds]
            AS reader
    }}
    WITH reader, history, [h IN history | COLLECT {{
        MATCH (h)<-[r:RETWEETED]-(v) WHERE r.at < $at RETURN id(v)
    }}] AS audiences
    UNWIND $tweets AS id MATCH (t:Tweet {{id: id}})
    CALL (t) {{
        MATCH (t)<-[r:RETWEETED]-(v) WITH v, r.at AS at WHERE at < $at
        RETURN [count(*), {_WINDOWS}, max(at).epochSeconds] AS counts, collect(v) AS engagers
    }}
    CALL (history, audiences, engagers) {{
        UNWIND engagers AS v %s
        WITH k, count(*) AS common, size(audiences[k]) * size(engagers) AS product
        RETURN [sum(common), max(common), count(*), sum(common / sqrt(product)),
            max(common / sqrt(product)), sum(common / sqrt(product) / (1 + k))] AS overlap
    }}
    RETURN id, reader, counts, overlap
"""
_PLACES = "UNWIND range(0, size(history) - 1) AS k WITH v, k WHERE"

QUERIES = {
    "16 of its features": (
        _HISTORY + _SIXTEEN % f"{_PLACES} id(v) IN audiences[k]",
        _HISTORY
        + _SIXTEEN
        % f"""MATCH (v)-[s:RETWEETED]->(h) WHERE h IN history AND s.at < $at
            {_PLACES.replace("v, k", "v, h, k")} history[k] = h""",
    ),
    "3 of its features": (
        _HISTORY + _KNOWN + _THREE % "CASE WHEN id(v) IN known THEN 1 END",
        _HISTORY
        + "WITH history AS known"
        + _THREE % "COUNT { (v)-[s:RETWEETED]->(h) WHERE h IN known AND s.at < $at }",
    ),
}
