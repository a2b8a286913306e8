package store

import (
	"database/sql"
	"net/url"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"memmoat/internal/api"
	"memmoat/internal/store/storetest"
)

// openForTest opens a new store on whichever backend the tests run on.
func openForTest(t *testing.T) *Store {
	t.Helper()
	return openAt(t, t.TempDir(), storetest.Database(t))
}

func openAt(t *testing.T, dir, database string) *Store {
	t.Helper()
	s, err := Open(t.Context(), dir, database)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestDialectLeavesStringsAndCommentsAlone(t *testing.T) {
	got := new(postgres).dialect("SELECT '? TEXT', CAST(? AS TEXT) -- it's a BLOB?\nFROM t WHERE a = ?")
	if want := "SELECT '? TEXT', CAST($1 AS TEXT) -- it's a BLOB?\nFROM t WHERE a = $2"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEscapedTextIsValidAndComesBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"\x00", "\xff", "\xef", "\xbf", byteMark, "\uFFFD", "é", "00", "f"})).Draw(t, "text"), "")
		escaped := escapeText(text)
		if !utf8.ValidString(escaped) || strings.Contains(escaped, "\x00") || unescapeText(escaped) != text {
			t.Fatalf("%q became %q, then %q", text, escaped, unescapeText(escaped))
		}
	})
}

func TestAnyBytesSurviveAsText(t *testing.T) {
	tenant := openForTest(t).Tenant("a")
	odd := "a\x00b\xff" + byteMark + "00"
	if err := tenant.AppendAudit(t.Context(), []api.Record{{Time: time.Now(), Subject: odd}}); err != nil {
		t.Fatal(err)
	}
	if records, err := tenant.Audit(t.Context(), api.AuditRequest{Limit: 1}); err != nil || records[0].Subject != odd {
		t.Errorf("got %+v, %v", records, err)
	}
	wantBreach(t, tenant, 0, "")
}

func onPostgres(t *testing.T) string {
	t.Helper()
	database := storetest.Database(t)
	if database == "" {
		t.Skip("only PostgreSQL has this; .ci/suites/postgres.sh runs it")
	}
	return database
}

func asRole(database, role string) string {
	u, _ := url.Parse(database)
	query := u.Query()
	query.Set("user", role)
	u.RawQuery = query.Encode()
	return u.String()
}

func TestRowSecurityKeepsTenantsApartWhenAQueryForgets(t *testing.T) {
	for _, role := range []string{"memmoat", "postgres"} { // an owner and a superuser
		t.Run(role, func(t *testing.T) {
			database := onPostgres(t)
			s := openAt(t, t.TempDir(), asRole(database, role))
			appendRecords(t, s.Tenant("a"), 3, time.Now())
			appendRecords(t, s.Tenant("b"), 5, time.Now())
			err := s.Tenant("a").peek(t.Context(), func(tx *tx) error {
				var count int
				if _, err := tx.query("SELECT count(*) FROM audit").into(&count); err != nil || count != 3 {
					t.Errorf("tenant a sees %d records (%v), want its 3", count, err)
				}
				if err := tx.exec("UPDATE audit SET tenant = 'b', seq = seq + 10"); sqlState(err) != "42501" {
					t.Errorf("moving rows to another tenant: %v", err)
				}
				open, err := tx.query(`SELECT relname FROM pg_class WHERE relnamespace = current_schema()::regnamespace
					AND relkind = 'r' AND NOT (relrowsecurity AND relforcerowsecurity)`).collect(scanName)
				if len(open) != 1 || open[0] != "meta" {
					t.Errorf("tables without row-level security: %v", open)
				}
				return err
			})
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestARoleThatBypassesRowSecurityIsRefused(t *testing.T) {
	database := onPostgres(t)
	storetest.Exec(t, asRole(database, "postgres"), "DROP ROLE IF EXISTS bypasser; CREATE ROLE bypasser LOGIN BYPASSRLS IN ROLE memmoat")
	if _, err := Open(t.Context(), t.TempDir(), asRole(database, "bypasser")); err == nil || !strings.Contains(err.Error(), "bypasses row-level security") {
		t.Errorf("got %v", err)
	}
}

func TestASecondServerNeedsTheFirstOnesKey(t *testing.T) {
	database := onPostgres(t)
	openAt(t, t.TempDir(), database)
	if _, err := Open(t.Context(), t.TempDir(), database); err == nil || !strings.Contains(err.Error(), "copy the first server's key") {
		t.Errorf("got %v", err)
	}
}

func TestConnectionsThatDiedWhileIdleAreReplaced(t *testing.T) {
	database := onPostgres(t)
	tenant := openAt(t, t.TempDir(), database).Tenant("a")
	var pid string
	err := tenant.peek(t.Context(), func(tx *tx) error {
		return tx.query("SELECT pg_backend_pid()").each(func(row *sql.Rows) error { return row.Scan(&pid) })
	})
	if err != nil {
		t.Fatal(err)
	}
	storetest.Exec(t, database, "SELECT pg_terminate_backend("+pid+", 5000)")
	time.Sleep(trustIdle)
	appendRecords(t, tenant, 1, time.Now())
}

func TestErrorsNeverRepeatThePassword(t *testing.T) {
	for _, database := range []string{"postgres://u:hunter2@[bad/db", "postgres://u:hunter2@/db?host=" + url.QueryEscape(t.TempDir())} {
		if _, err := Open(t.Context(), t.TempDir(), database); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}
