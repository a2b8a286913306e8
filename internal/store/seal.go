package store

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"

	"memmoat/internal/api"
	"memmoat/internal/keyring"
)

// Secret returns a key for one purpose that stays the same for the life of the
// store, through rotations, backups and moves.
func (s *Store) Secret(purpose string) keyring.Key { return s.root.Derive("secret " + purpose) }

// seal authenticates a row, which the database's encryption does not. It binds
// the tenant and the table, so a row cannot be moved. Fields are strings, byte
// slices and int64s.
func (t Tenant) seal(table string, fields ...any) []byte {
	message := appendField(appendField(make([]byte, 0, 256), t.name), table)
	for _, field := range fields {
		switch field := field.(type) {
		case string:
			message = appendField(message, field)
		case []byte:
			message = appendField(message, field)
		case int64:
			message = binary.BigEndian.AppendUint64(message, uint64(field))
		default:
			panic(fmt.Sprintf("store: cannot seal a %T", field))
		}
	}
	mac, kept := t.store.macs.Get().(hash.Hash)
	if !kept {
		mac = hmac.New(sha256.New, t.store.sealKey[:])
	}
	defer t.store.macs.Put(mac)
	mac.Reset()
	mac.Write(message)
	return mac.Sum(nil)
}

// sealed reports whether seal is what [Tenant.seal] gives for these fields.
func (t Tenant) sealed(seal []byte, table string, fields ...any) bool {
	return hmac.Equal(seal, t.seal(table, fields...))
}

func appendField[T string | []byte](message []byte, field T) []byte {
	return append(binary.AppendUvarint(message, uint64(len(field))), field...)
}

func wrapRoot(key, root keyring.Key) []byte { return rootCipher(key).Seal(nil, nil, root[:], nil) }

func unwrapRoot(key keyring.Key, wrapped []byte) (keyring.Key, error) {
	root, err := rootCipher(key).Open(nil, nil, wrapped, nil)
	if err != nil || len(root) != len(keyring.Key{}) {
		return keyring.Key{}, errors.New("wrong key")
	}
	return keyring.Key(root), nil
}

// rootCipher cannot fail: the key has a valid size and the block is AES.
func rootCipher(key keyring.Key) cipher.AEAD {
	wrapping := key.Derive("root")
	block, _ := aes.NewCipher(wrapping[:])
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

func errDamaged(what string) error {
	return api.Errorf(api.Unavailable, "%s is damaged or was edited behind memmoat's back: run `memmoat doctor` and `memmoat audit verify`", what)
}
