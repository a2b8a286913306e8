package store

import (
	"context"
	"database/sql/driver"
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/stdlib"
)

// PostgreSQL's text cannot hold a zero byte or invalid UTF-8, and names that
// come from tools and paths can. Each such byte is stored as byteMark and two
// hex digits, as are the bytes of a byteMark that was there already.
const byteMark = "\uFFFF"

func escapeText(text string) string {
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") && !strings.Contains(text, byteMark) {
		return text
	}
	var escaped []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r == utf8.RuneError && size == 1 || text[:size] == byteMark {
			escaped, size = hex.AppendEncode(append(escaped, byteMark...), []byte{text[0]}), 1
		} else {
			escaped = append(escaped, text[:size]...)
		}
		text = text[size:]
	}
	return string(escaped)
}

func unescapeText(text string) string {
	if !strings.Contains(text, byteMark) {
		return text
	}
	parts := strings.Split(text, byteMark)
	for i, part := range parts[1:] {
		if b, err := hex.DecodeString(part[:min(2, len(part))]); err == nil && len(b) == 1 {
			parts[i+1] = string(b) + part[2:]
		}
	}
	return strings.Join(parts, "")
}

// convertStrings applies convert to the values that are strings.
func convertStrings[V any](values []V, convert func(string) string) {
	for i, value := range values {
		if text, ok := any(value).(string); ok {
			values[i] = any(convert(text)).(V)
		}
	}
}

// These are the driver's types, escaping strings on their way in and out.
type (
	escapingConnector struct{ driver.Connector }
	escapingConn      struct{ *stdlib.Conn }
	escapingStmt      struct{ *stdlib.Stmt }
	escapingRows      struct{ driver.Rows }
)

func (c escapingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return escapingConn{conn.(*stdlib.Conn)}, nil
}

func (escapingConn) CheckNamedValue(argument *driver.NamedValue) error {
	if text, ok := argument.Value.(string); ok {
		argument.Value = escapeText(text)
	}
	return nil
}

func (c escapingConn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	statement, err := c.Conn.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	return escapingStmt{statement.(*stdlib.Stmt)}, nil
}

func (s escapingStmt) QueryContext(ctx context.Context, arguments []driver.NamedValue) (driver.Rows, error) {
	rows, err := s.Stmt.QueryContext(ctx, arguments)
	return escapingRows{rows}, err
}

func (r escapingRows) Next(values []driver.Value) error {
	err := r.Rows.Next(values)
	if err == nil {
		convertStrings(values, unescapeText)
	}
	return err
}
