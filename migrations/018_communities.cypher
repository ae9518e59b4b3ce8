CREATE CONSTRAINT network_run_id IF NOT EXISTS FOR (n:NetworkRun) REQUIRE n.id IS UNIQUE;
CREATE INDEX community IF NOT EXISTS FOR (n:Community) ON (n.run, n.number);
CREATE INDEX community_name IF NOT EXISTS FOR (n:Community) ON (n.name);
CREATE INDEX in_community IF NOT EXISTS FOR ()-[e:IN_COMMUNITY]-() ON (e.run, e.rank);
// Registered in advance, for the reason that 011_names.cypher gives.
UNWIND ['betweenness', 'core', 'terms', 'hashtags', 'domains', 'tweet_ids'] AS name
CALL db.createProperty(name) RETURN count(*);
