// Neo4j registers each new name in a commit of its own, which looks like an edit over Bolt and
// costs a full pull. So the names that jobs, collections, models and analyses write are registered
// here. One that is missing costs no more than that one pull.
UNWIND split('POSTED FOLLOWS LIKED RETWEETED REPLIED QUOTED SHOWN REPLY_TO QUOTE_OF TAGGED '
  + 'LINKS_TO MENTIONS NAMES HAD_HANDLE PREDICTED', ' ') AS name
CALL db.createRelationshipType(name) RETURN count(*);
UNWIND [
  'task state parameters attempts on_worker claim progress result error',
  'created_at seen_at started_at finished_at',
  'epoch rows turn total payload at records record_times standing outcome history field_times',
  'holder time_us gaps ends_at first_us events kept expired streamed streamed_until',
  'seq syncs lists page items counts incomplete reasons self_labelled_bot likers_cut_short least',
  'job calibrated seed trained_at since until metrics definition',
  'model like retweet reply quote bot_score bot_model pagerank community',
  'attempt summary edges_before members_before size edges weight kinds kind expected group score',
  'clockwork no_sleep following_spike creation_burst automation clockwork_observations',
  'no_sleep_observations following_spike_observations creation_burst_observations',
  'automation_observations'
] AS names UNWIND split(names, ' ') AS name
CALL db.createProperty(name) RETURN count(*);
