-- The tables beside those of the records, which cohortlab.history.loading makes from their models.
CREATE SCHEMA stored;

-- `started_by` is the latest that a run with a problem can have begun.
CREATE TABLE stored.files (run VARCHAR, fingerprint VARCHAR, problem VARCHAR, started_by TIMESTAMP);

-- The runs whose work is another's. cohortlab.history.lineage fills this in, and the trials' `copy_of`.
CREATE TABLE stored.links (run VARCHAR, origin VARCHAR, replayed BOOLEAN, copy_of VARCHAR);
