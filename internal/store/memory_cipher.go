package store

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"

	"memmoat/internal/keyring"
)

// Memories, their index and their vectors are encrypted row by row. That
// authenticates them, and hides them from a database server too.

// newRowCipher cannot fail: the key has a valid size and the block is AES.
func newRowCipher(root keyring.Key) cipher.AEAD {
	key := root.Derive("rows")
	block, _ := aes.NewCipher(key[:])
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

// encrypt binds plain to the tenant, a kind of row and its number.
func (t Tenant) encrypt(plain []byte, kind string, number int64) []byte {
	return t.store.rowCipher.Seal(nil, nil, plain, t.rowName(kind, number))
}

// decrypt reports false for anything but what [Tenant.encrypt] gave for this row.
func (t Tenant) decrypt(data []byte, kind string, number int64) ([]byte, bool) {
	plain, err := t.store.rowCipher.Open(nil, nil, data, t.rowName(kind, number))
	return plain, err == nil
}

func (t Tenant) rowName(kind string, number int64) []byte {
	return binary.AppendVarint(appendField(appendField(make([]byte, 0, 48), t.name), kind), number)
}
