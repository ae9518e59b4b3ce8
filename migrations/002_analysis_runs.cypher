CREATE CONSTRAINT coordination_run_id IF NOT EXISTS FOR (n:CoordinationRun) REQUIRE n.id IS UNIQUE;
CREATE CONSTRAINT anomaly_run_id IF NOT EXISTS FOR (n:AnomalyRun) REQUIRE n.id IS UNIQUE;
CREATE INDEX coordination_group IF NOT EXISTS FOR (n:CoordinationGroup) ON (n.run, n.number);
CREATE INDEX coordinated_with IF NOT EXISTS FOR ()-[e:COORDINATED_WITH]-() ON (e.run, e.rank);
CREATE INDEX member_of IF NOT EXISTS FOR ()-[e:MEMBER_OF]-() ON (e.run, e.rank);
CREATE INDEX ranked_in IF NOT EXISTS FOR ()-[e:RANKED_IN]-() ON (e.run, e.rank);
