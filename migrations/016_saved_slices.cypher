CREATE CONSTRAINT saved_slice_name IF NOT EXISTS FOR (n:SavedSlice) REQUIRE n.name IS UNIQUE;
// Registered in advance, for the reason that 011_names.cypher gives.
CALL db.createProperty('filters');
