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
	"memmoat/internal/store"
	"memmoat/internal/vault"
)

func (c *Core) addModels() error {
	embedder, err := c.embedder()
	c.Firewall.SetDrift(embed.Drift(embedder))
	return err
}

// embedder returns the configured Embedder, or nil. It loads no model.
func (c *Core) embedder() (embed.Embedder, error) {
	return embed.Configured(c.Config.Home, ModelSources(c.Config))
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
