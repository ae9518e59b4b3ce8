CREATE CONSTRAINT label_task_name IF NOT EXISTS FOR (n:LabelTask) REQUIRE n.name IS UNIQUE;
CREATE INDEX user_label IF NOT EXISTS FOR (n:User) ON (n.label);
CREATE INDEX user_labelled_for IF NOT EXISTS FOR (n:User) ON (n.labelled_for);
CREATE INDEX tweet_labelled_for IF NOT EXISTS FOR (n:Tweet) ON (n.labelled_for);
// Registered in advance, for the reason that 011_names.cypher gives.
UNWIND ['codings', 'entity', 'classes'] AS name
CALL db.createProperty(name) RETURN count(*);
