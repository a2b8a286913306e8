package server

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func writePair(t *testing.T, name, certFile, keyFile string) {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{name}}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	write := func(file, kind string, der []byte) error {
		return os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)
	}
	if err := errors.Join(certErr, keyErr, write(certFile, "CERTIFICATE", cert), write(keyFile, "PRIVATE KEY", key)); err != nil {
		t.Fatal(err)
	}
}

func TestARenewalIsServedAndAFailedOneIsLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		certFile, keyFile := filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
		writePair(t, "old.example", certFile, keyFile)
		c, err := LoadCertificate(certFile, keyFile)
		if err != nil {
			t.Fatal(err)
		}
		for _, step := range []struct {
			keyFile, served string
			warnings        int
		}{{keyFile + ".elsewhere", "old.example", 1}, {keyFile, "new.example", 0}} {
			writePair(t, "new.example", certFile, step.keyFile)
			time.Sleep(renewEvery + time.Second)
			var logged strings.Builder
			log := slog.New(slog.NewTextHandler(&logged, nil))
			c.current(log)
			if got := c.current(log).Leaf.DNSNames[0]; got != step.served || strings.Count(logged.String(), "WARN") != step.warnings {
				t.Errorf("it serves %s and logged %q, want %s and %d warnings", got, &logged, step.served, step.warnings)
			}
		}
	})
}
