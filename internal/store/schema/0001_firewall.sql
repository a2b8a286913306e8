-- Every table but meta has a tenant. Times are microseconds since 1970, and
-- booleans are 0 or 1. Types are BIGINT, TEXT and BLOB, and a generated id is
-- INTEGER PRIMARY KEY AUTOINCREMENT, so that a backend can rewrite them.

CREATE TABLE meta (
  version BIGINT NOT NULL,
  root    BLOB NOT NULL -- the root of all seals, encrypted with the store's key
);

CREATE TABLE settings (
  tenant TEXT NOT NULL,
  name   TEXT NOT NULL,
  value  BLOB NOT NULL,
  seal   BLOB NOT NULL,
  PRIMARY KEY (tenant, name)
) WITHOUT ROWID;

CREATE TABLE sessions (
  id     INTEGER PRIMARY KEY AUTOINCREMENT,
  tenant TEXT NOT NULL,
  holder TEXT, -- the process, token or name that has it; NULL once it has ended
  active BIGINT NOT NULL,
  state  BLOB NOT NULL
);
CREATE UNIQUE INDEX sessions_by_holder ON sessions (tenant, holder);

CREATE TABLE conversations (
  tenant  TEXT NOT NULL,
  name    TEXT NOT NULL,
  session BIGINT NOT NULL,
  PRIMARY KEY (tenant, name)
) WITHOUT ROWID;

-- The id is the session's id times 2^32 plus the read's place in it, so that a
-- read costs one page and no index.
CREATE TABLE reads (
  id     INTEGER PRIMARY KEY,
  tenant TEXT NOT NULL,
  at     BIGINT NOT NULL,
  task   BIGINT NOT NULL,
  source TEXT NOT NULL,
  origin TEXT NOT NULL,
  saved  BIGINT NOT NULL,
  taints BIGINT NOT NULL,
  facts  BLOB -- packed keys, until they move to sightings
);

CREATE TABLE sightings (
  session  BIGINT NOT NULL,
  hash     BIGINT NOT NULL,
  tenant   TEXT NOT NULL,
  standing BIGINT NOT NULL,
  task     BIGINT NOT NULL,
  seq      BIGINT NOT NULL,
  PRIMARY KEY (session, hash)
) WITHOUT ROWID;

CREATE TABLE writers (
  tenant  TEXT NOT NULL,
  path    TEXT NOT NULL,
  session BIGINT NOT NULL,
  at      BIGINT NOT NULL,
  PRIMARY KEY (tenant, path)
) WITHOUT ROWID;

CREATE TABLE canaries (
  tenant  TEXT NOT NULL,
  session BIGINT NOT NULL,
  tripped BIGINT NOT NULL,
  PRIMARY KEY (tenant, session)
) WITHOUT ROWID;

CREATE TABLE pins (
  tenant     TEXT NOT NULL,
  server     TEXT NOT NULL,
  tool       TEXT NOT NULL,
  digest     TEXT NOT NULL,
  state      TEXT NOT NULL,
  skeleton   TEXT NOT NULL,
  seen       BIGINT NOT NULL,
  findings   BLOB NOT NULL,
  definition BLOB NOT NULL,
  PRIMARY KEY (tenant, server, tool, digest)
);
CREATE INDEX pins_by_skeleton ON pins (tenant, skeleton);

CREATE TABLE gates (
  tenant  TEXT NOT NULL,
  id      TEXT NOT NULL,
  digest  TEXT NOT NULL,
  expires BIGINT NOT NULL,
  body    BLOB NOT NULL,
  seal    BLOB NOT NULL,
  PRIMARY KEY (tenant, id)
);
CREATE INDEX gates_by_digest ON gates (tenant, digest);

CREATE TABLE grants (
  tenant  TEXT NOT NULL,
  id      TEXT NOT NULL,
  expires BIGINT NOT NULL,
  body    BLOB NOT NULL,
  seal    BLOB NOT NULL,
  PRIMARY KEY (tenant, id)
);

CREATE TABLE audit (
  tenant  TEXT NOT NULL,
  seq     BIGINT NOT NULL,
  at      BIGINT NOT NULL,
  kind    TEXT NOT NULL,
  session TEXT NOT NULL,
  agent   TEXT NOT NULL,
  subject TEXT NOT NULL,
  outcome TEXT NOT NULL,
  detail  TEXT NOT NULL,
  seal    BLOB NOT NULL, -- over the record and the seal before it
  PRIMARY KEY (tenant, seq)
) WITHOUT ROWID;
CREATE INDEX audit_notable ON audit (tenant, seq) WHERE kind IN ('finding', 'alert') OR kind = 'call' AND outcome <> 'pass';
