package config

import (
	"cmp"
	"os"
	"strings"
)

// Team holds the settings of a shared server or database.
type Team struct {
	Server   Server    `toml:"server"`
	Database string    `toml:"database"` // a PostgreSQL URL; empty for the state folder's own store
	Webhooks []Webhook `toml:"webhooks"`
}

// Server says which memmoat server to use in place of a store of one's own.
type Server struct {
	URL   string `toml:"url"` // or unix:PATH
	Token string `toml:"token"`
	// ApproverToken is sent only when the person acts, so that no process which
	// serves an agent needs the approve scope.
	ApproverToken string `toml:"approver_token"`
	CA            string `toml:"ca"`        // a PEM file to trust in place of the system's roots
	Plaintext     bool   `toml:"plaintext"` // allows HTTP without TLS beyond this machine
}

// A Webhook is where a server reports held calls and alerts.
type Webhook struct {
	URL       string `toml:"url"`
	Secret    string `toml:"secret"` // $NAME reads an environment variable
	Tenant    string `toml:"tenant"` // empty for all
	Plaintext bool   `toml:"plaintext"`
}

// PassphraseVariable holds a backup's passphrase.
const PassphraseVariable = "MEMMOAT_PASSPHRASE"

// SecretVariables names the environment variables that hold memmoat's
// credentials, which no program that memmoat starts should inherit.
func SecretVariables() []string {
	return []string{"MEMMOAT_TOKEN", "MEMMOAT_APPROVER_TOKEN", "MEMMOAT_DATABASE", PassphraseVariable}
}

func (t *Team) readEnvironment() error {
	get := func(name, setting string) string { return strings.TrimSpace(cmp.Or(os.Getenv(name), setting)) }
	s := &t.Server
	if url := get("MEMMOAT_SERVER", s.URL); s.URL != "" && url != s.URL {
		*s = Server{} // the file's tokens are for the file's server
	}
	s.URL, s.CA = get("MEMMOAT_SERVER", s.URL), get("MEMMOAT_SERVER_CA", s.CA)
	s.Token, s.ApproverToken = get("MEMMOAT_TOKEN", s.Token), get("MEMMOAT_APPROVER_TOKEN", s.ApproverToken)
	t.Database = get("MEMMOAT_DATABASE", t.Database)
	return readSwitch("MEMMOAT_PLAINTEXT", &s.Plaintext)
}
