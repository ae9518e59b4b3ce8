CREATE CONSTRAINT wording_id IF NOT EXISTS FOR (n:Wording) REQUIRE n.id IS UNIQUE;
CREATE INDEX wording_opening IF NOT EXISTS FOR (n:Wording) ON (n.opening);
CREATE INDEX wording_target IF NOT EXISTS FOR (n:Wording) ON (n.target);
CREATE INDEX wording_author IF NOT EXISTS FOR (n:Wording) ON (n.author_id);
// Registered in advance, as in 011_names.
CALL db.createRelationshipType('TIED');
UNWIND split('client details promoted own_columns', ' ') AS name
CALL db.createProperty(name) RETURN count(*);
