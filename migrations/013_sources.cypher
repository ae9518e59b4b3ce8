// As in 011, so that the first use of these names does not look like an edit over Bolt.
UNWIND split('folder kind query unloading resume_key resume_after forgotten', ' ') AS name
CALL db.createProperty(name) RETURN count(*);
