CREATE INDEX user_review_rank IF NOT EXISTS FOR (n:User) ON (n.review_rank);
