-- Baselines of memory files. Content and keys stand apart, so that listing
-- hashes and looking for an address each read few pages.
CREATE TABLE files (
  tenant   TEXT NOT NULL,
  path     TEXT NOT NULL,
  sha256   TEXT NOT NULL,
  scope    TEXT NOT NULL,
  settings BIGINT NOT NULL,
  accepted BIGINT NOT NULL,
  seal     BLOB NOT NULL,
  PRIMARY KEY (tenant, path)
) WITHOUT ROWID;

CREATE TABLE file_contents (
  tenant  TEXT NOT NULL,
  path    TEXT NOT NULL,
  content BLOB NOT NULL,
  PRIMARY KEY (tenant, path)
);

CREATE TABLE file_keys (
  tenant TEXT NOT NULL,
  path   TEXT NOT NULL,
  packed BLOB NOT NULL, -- what the content vouches for
  PRIMARY KEY (tenant, path)
);

-- The last unreviewed version of a file that was loaded or reported.
CREATE TABLE file_notices (
  tenant  TEXT NOT NULL,
  path    TEXT NOT NULL,
  sha256  TEXT NOT NULL,
  session BIGINT NOT NULL,
  PRIMARY KEY (tenant, path)
) WITHOUT ROWID;

CREATE TABLE handoffs (
  tenant  TEXT NOT NULL,
  project TEXT NOT NULL,
  seq     BIGINT NOT NULL,
  body    BLOB NOT NULL,
  seal    BLOB NOT NULL,
  PRIMARY KEY (tenant, project, seq)
);
