package hook

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"

	"memmoat/internal/api"
)

// A hook cannot keep a result from the agent. When the core was not there to hear
// of one, an empty file says so, and the session is tainted once the core is back.

func (c Core) missedPath() string {
	name := sha256.Sum256([]byte(c.State + "\x00" + c.Session))
	return filepath.Join(os.TempDir(), "memmoat-missed-"+hex.EncodeToString(name[:12]))
}

// NoteMissed records that the session may have read what the core did not hear of.
func (c Core) NoteMissed() error {
	if c.Session == "" {
		return nil
	}
	file, err := os.OpenFile(c.missedPath(), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if os.IsExist(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

func (e *Event) catchUp(ctx context.Context, core Core) error {
	if _, err := os.Lstat(core.missedPath()); err != nil {
		return nil //nolint:nilerr // no file, so nothing was missed
	}
	req := api.ReadRequest{Kind: api.FromContent, Target: "that was read while memmoat was not working", Conversation: e.conversation}
	if _, err := api.Read.Do(ctx, core.Host, req); err != nil {
		return err
	}
	_ = os.Remove(core.missedPath()) // if it stays, the session is only tainted again
	return nil
}
