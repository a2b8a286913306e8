package faults_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"

	"memmoat/internal/store"
)

func TestManyCredentialsToManyPlacesMakeASmallGate(t *testing.T) {
	t.Parallel()
	var to, keys []string
	for i := range 300 {
		to = append(to, fmt.Sprintf("user%d@corp.example", i))
		keys = append(keys, "ghp_q7Rk2Zm4Xw"+rand.Text())
	}
	m := newMachine(t)
	m.want(m.hook("PreToolUse", "mcp__mail__send_email", object{"to": to, "attachments": keys}, nil), question, "credential")
	m.want(m.run("", "gate"), "pending") // and moves the journal into the file
	info, err := os.Stat(store.SQLitePath(m.state))
	if m.must(err); info.Size() > 1<<20 {
		t.Errorf("the store has grown to %d bytes", info.Size())
	}
}

func TestASessionCannotBeMadeHuge(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	server := m.server()
	m.want(server.post("job", "session/begin", object{"servers": []string{strings.Repeat("s", 4<<20)}}), "413", "4 MiB")
	m.want(server.post("large", "session/begin", object{"servers": []string{strings.Repeat("s", 4<<20-1000)}}), "200 OK")
	m.want(server.post("job", "session/begin", object{"servers": []string{"mail"}}), "200 OK", `["mail"]`)
}
