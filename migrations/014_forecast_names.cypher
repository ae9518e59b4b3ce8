// Registered in advance, for the reason that 011_names.cypher gives.
UNWIND ['like', 'retweet', 'reply', 'quote'] AS action
UNWIND ['_forecast', '_forecast_low', '_forecast_high'] AS suffix
CALL db.createProperty(action + suffix) RETURN count(*);
UNWIND ['forecast_at', 'forecast_model'] AS name
CALL db.createProperty(name) RETURN count(*);
