package store

import "context"

// Setting returns a small value. One that was edited behind
// memmoat's back reads as unset.
func (t Tenant) Setting(ctx context.Context, name string) (value []byte, err error) {
	err = t.peek(ctx, func(tx *tx) error {
		value, err = t.setting(tx, name)
		return err
	})
	return value, err
}

// SetSetting durably sets a small value.
func (t Tenant) SetSetting(ctx context.Context, name string, value []byte) error {
	return t.write(ctx, synced, func(tx *tx) error { return t.setSetting(tx, name, value) })
}

func (t Tenant) setting(tx *tx, name string) ([]byte, error) {
	var value, seal []byte
	found, err := tx.query("SELECT value, seal FROM settings WHERE tenant = ? AND name = ?", t.name, name).into(&value, &seal)
	if !found || !t.sealed(seal, "settings", name, value) {
		return nil, err
	}
	return value, nil
}

func (t Tenant) setSetting(tx *tx, name string, value []byte) error {
	return tx.exec(`INSERT INTO settings (tenant, name, value, seal) VALUES (?, ?, ?, ?)
		ON CONFLICT (tenant, name) DO UPDATE SET value = excluded.value, seal = excluded.seal`,
		t.name, name, value, t.seal("settings", name, value))
}
