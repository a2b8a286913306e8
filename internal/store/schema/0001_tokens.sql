CREATE TABLE tokens (
  tenant  TEXT NOT NULL,
  id      TEXT NOT NULL,
  parent  TEXT NOT NULL,
  expires BIGINT NOT NULL,
  body    BLOB NOT NULL,
  seal    BLOB NOT NULL,
  day     BIGINT NOT NULL, -- since 1970
  spent   BIGINT NOT NULL, -- of its quota, on that day
  PRIMARY KEY (tenant, id)
) WITHOUT ROWID;
CREATE INDEX tokens_by_parent ON tokens (tenant, parent);
CREATE INDEX tokens_by_expiry ON tokens (tenant, expires);
