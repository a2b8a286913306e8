package core

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"memmoat/internal/config"
	"memmoat/internal/embed"
	"memmoat/internal/llm"
	"memmoat/internal/memory"
	"memmoat/internal/store"
	"memmoat/internal/vault"
)

// addModels loads no model: that happens on first use.
func (c *Core) addModels() error {
	sources := ModelSources(c.Config)
	embedder, err := embed.Configured(c.Config.Home, sources)
	c.Memory.Use(memory.Models{Embedder: embedder, Expand: sources.Expander()})
	c.Firewall.SetDrift(embed.Drift(embedder))
	return err
}

// ModelSources returns the places where providers' settings are looked up.
func ModelSources(cfg *config.Config) llm.Sources {
	return llm.Sources{Config: cfg.Models, Env: os.Getenv, Vault: Vault(cfg).Get}
}

// Vault returns the state folder's vault.
func Vault(cfg *config.Config) vault.Vault {
	return vault.Vault{Dir: filepath.Join(cfg.Home, "vault"), Cipher: LocalCipher(cfg, "vault")}
}

// LocalCipher seals files of the state folder, and picks its own nonces. Its key
// comes from the folder's own store, even if the core is elsewhere, and so
// outlives a rotation.
func LocalCipher(cfg *config.Config, purpose string) func() (cipher.AEAD, error) {
	return sync.OnceValues(func() (cipher.AEAD, error) {
		db, err := store.OpenSQLite(context.Background(), cfg.Home)
		if err != nil {
			return nil, err
		}
		key := db.Secret(purpose)
		block, err := aes.NewCipher(key[:])
		if err := errors.Join(err, db.Close()); err != nil {
			return nil, err
		}
		return cipher.NewGCMWithRandomNonce(block)
	})
}
