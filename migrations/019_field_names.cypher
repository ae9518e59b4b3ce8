// Registered in advance, for the reason that 011_names.cypher gives. A collection may be the first
// to bring one of these fields.
UNWIND [
  'screen_name description location account_status protected verified default_profile',
  'default_profile_image followers_count following_count statuses_count favourites_count',
  'listed_count text tokens lang type collected like_count retweet_count reply_count quote_count',
  'view_count media_count photo_count video_count gif_count domain observed_at streamed rejected',
  'checkpoint withdrawn review_rank'
] AS names UNWIND split(names, ' ') AS name
CALL db.createProperty(name) RETURN count(*);
