-- A journal in format 1, with one job. Every later release must open it, so never edit it.
CREATE TABLE daemon (id TEXT NOT NULL);
CREATE TABLE plans (hash BLOB PRIMARY KEY, plan BLOB NOT NULL);
CREATE TABLE jobs (
  serial INTEGER PRIMARY KEY AUTOINCREMENT,
  id BLOB NOT NULL UNIQUE,
  plan_hash BLOB NOT NULL,
  boot_id BLOB NOT NULL,
  end_seconds INTEGER,
  job BLOB NOT NULL);
CREATE INDEX jobs_by_end ON jobs (end_seconds);
CREATE INDEX jobs_by_plan ON jobs (plan_hash);
CREATE TABLE events (
  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
  number INTEGER NOT NULL,
  event BLOB NOT NULL,
  PRIMARY KEY (job, number));
CREATE TRIGGER drop_unused_plan AFTER DELETE ON jobs BEGIN
  DELETE FROM plans WHERE hash = old.plan_hash
    AND NOT EXISTS (SELECT 1 FROM jobs WHERE plan_hash = old.plan_hash);
END;
INSERT INTO daemon VALUES ('0123456789abcdef0123456789abcdef');
PRAGMA user_version = 1;
INSERT INTO plans VALUES (x'68', x'0a0c0a016812070a03612f621001');
INSERT INTO jobs VALUES (1, x'6f6c64', x'68', x'62', 1790000000,
  x'0a036f6c6418032a01683a060880f7c4d50648035001');
INSERT INTO events VALUES (1, 1, x'08012a090a070a010018012003');
