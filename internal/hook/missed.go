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

func missedPath(session string) string {
	name := sha256.Sum256([]byte(session))
	return filepath.Join(os.TempDir(), "memmoat-missed-"+hex.EncodeToString(name[:12]))
}

// NoteMissed records that the session may have read what the core did not hear of.
func NoteMissed(session string) error {
	if session == "" {
		return nil
	}
	file, err := os.OpenFile(missedPath(session), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if os.IsExist(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

func (e *Event) catchUp(ctx context.Context, core Core) error {
	if _, err := os.Lstat(missedPath(core.Session)); err != nil {
		return nil //nolint:nilerr // no file, so nothing was missed
	}
	req := api.ReadRequest{Kind: api.FromContent, Target: "that was read while memmoat was not working", Whereabouts: api.Whereabouts{Conversation: e.conversation}}
	if _, err := api.Read.Do(ctx, core.Host, req); err != nil {
		return err
	}
	_ = os.Remove(missedPath(core.Session)) // if it stays, the session is only tainted again
	return nil
}
