-- A memory's number n is the position in memory_log of the entry that created
-- it. All that is known of it is in body, which is encrypted and authenticated.
-- The other columns only serve to find rows, and are checked against the body.
CREATE TABLE memories (
  tenant     TEXT NOT NULL,
  n          BIGINT NOT NULL,
  checkpoint BIGINT NOT NULL,
  state      TEXT NOT NULL,
  trust      TEXT NOT NULL,
  session    TEXT NOT NULL,
  reads      BIGINT NOT NULL,
  written    BIGINT NOT NULL,
  handle     BIGINT NOT NULL, -- a keyed hash of its key, or else of its text; 0 once it is superseded
  body       BLOB NOT NULL,
  value      BLOB NOT NULL,
  PRIMARY KEY (tenant, n)
);
CREATE INDEX memories_by_handle ON memories (tenant, handle, n) WHERE handle <> 0;
CREATE INDEX memories_by_session ON memories (tenant, session, reads, n);
CREATE INDEX memories_set_aside ON memories (tenant, state, n) WHERE state <> 'active';
CREATE INDEX memories_checkpoints ON memories (tenant, n) WHERE checkpoint = 1;

-- The index: the entries of the last packed block and of the one being filled.
CREATE TABLE memory_log (
  tenant   TEXT NOT NULL,
  position BIGINT NOT NULL,
  entry    BLOB NOT NULL,
  PRIMARY KEY (tenant, position)
) WITHOUT ROWID;

CREATE TABLE memory_blocks (
  tenant TEXT NOT NULL,
  bucket BIGINT NOT NULL,
  block  BIGINT NOT NULL,
  data   BLOB NOT NULL,
  PRIMARY KEY (tenant, bucket, block)
) WITHOUT ROWID;

CREATE TABLE memory_vectors (
  tenant TEXT NOT NULL,
  model  TEXT NOT NULL,
  n      BIGINT NOT NULL,
  data   BLOB NOT NULL,
  PRIMARY KEY (tenant, model, n)
);

-- The addresses and names in the person's memories.
CREATE TABLE memory_vouches (
  tenant TEXT NOT NULL,
  hash   BIGINT NOT NULL,
  n      BIGINT NOT NULL,
  PRIMARY KEY (tenant, hash, n)
) WITHOUT ROWID;
CREATE INDEX memory_vouches_by_memory ON memory_vouches (tenant, n);

CREATE TABLE memory_sweeps (
  tenant TEXT NOT NULL,
  id     TEXT NOT NULL,
  body   BLOB NOT NULL,
  PRIMARY KEY (tenant, id)
);

-- Sessions that a taint reached. What they write from then on joins that sweep.
CREATE TABLE memory_tainted_sessions (
  tenant  TEXT NOT NULL,
  session TEXT NOT NULL,
  sweep   TEXT NOT NULL,
  PRIMARY KEY (tenant, session, sweep)
) WITHOUT ROWID;
