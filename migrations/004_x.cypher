CREATE CONSTRAINT x_collection_id IF NOT EXISTS FOR (n:XCollection) REQUIRE n.id IS UNIQUE;
CREATE CONSTRAINT x_request_id IF NOT EXISTS FOR (n:XRequest) REQUIRE n.id IS UNIQUE;
CREATE CONSTRAINT x_window_key IF NOT EXISTS FOR (n:XWindow) REQUIRE (n.collection, n.start) IS UNIQUE;
CREATE INDEX x_request_collection IF NOT EXISTS FOR (n:XRequest) ON (n.collection);
