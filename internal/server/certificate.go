package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"memmoat/internal/safefile"
)

// renewEvery is how soon a renewed certificate is served.
const renewEvery = time.Minute

// A Certificate is a pair of PEM files, which may be replaced while the server runs.
type Certificate struct {
	certFile, keyFile string

	mu     sync.Mutex
	pair   *tls.Certificate
	loaded time.Time
}

// LoadCertificate reads a certificate chain and its key.
func LoadCertificate(certFile, keyFile string) (*Certificate, error) {
	c := &Certificate{certFile: certFile, keyFile: keyFile}
	return c, c.load()
}

func (c *Certificate) load() error {
	c.loaded = time.Now()
	cert, certErr := safefile.ReadText(c.certFile)
	key, keyErr := safefile.ReadText(c.keyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return err
	}
	pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
	if err != nil {
		return fmt.Errorf("%s and %s are not a PEM certificate and its key: %w", c.certFile, c.keyFile, err)
	}
	c.pair = &pair
	return nil
}

// current keeps the old pair while the files do not load, as half-way through a renewal.
func (c *Certificate) current(log *slog.Logger) *tls.Certificate {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.loaded) > renewEvery {
		if err := c.load(); err != nil {
			log.Warn("still serving the old certificate", "expires", c.pair.Leaf.NotAfter, "error", err.Error())
		}
	}
	return c.pair
}
