package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func newVault(t *testing.T) Vault {
	t.Helper()
	return Vault{filepath.Join(t.TempDir(), "new"), func() (cipher.AEAD, error) {
		block, _ := aes.NewCipher(make([]byte, 32))
		return cipher.NewGCMWithRandomNonce(block)
	}}
}

func TestEntriesAreSealedUnderTheirNames(t *testing.T) {
	v := newVault(t)
	if value, err := v.Get("A_API_KEY"); value != "" || err != nil {
		t.Fatalf("an empty vault gave %q, %v", value, err)
	}
	for name, value := range map[string]string{"a_api_key": "first-secret\r\n", "B_API_KEY": "second-secret"} {
		if err := v.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	names, _ := v.Names()
	if value, err := v.Get("A_API_KEY"); value != "first-secret" || err != nil || !slices.Equal(names, []string{"A_API_KEY", "B_API_KEY"}) {
		t.Fatalf("got %q, %v, among %v", value, err, names)
	}
	a, _ := v.path("A_API_KEY")
	b, _ := v.path("B_API_KEY")
	if sealed, _ := os.ReadFile(a); strings.Contains(string(sealed), "secret") {
		t.Error("the value is stored in the clear")
	}
	if err := os.Rename(a, b); err != nil {
		t.Fatal(err)
	}
	if value, err := v.Get("B_API_KEY"); err == nil {
		t.Errorf("one provider's key would go to another: %q", value)
	}
}

func TestBadInputIsRefused(t *testing.T) {
	v := newVault(t)
	for name, value := range map[string]string{"../key": "x", "": "x", "sk-pasted-here": "x", "BLANK": " \n", "HUGE": strings.Repeat("x", MaxValue+1)} {
		if err := v.Set(name, value); err == nil || strings.Contains(err.Error(), "pasted") {
			t.Errorf("%q: %v", name, err)
		}
	}
	if v.Delete("../key") == nil || v.Delete("MISSING") == nil {
		t.Error("deleted what is not there")
	}
}
