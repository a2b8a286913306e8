package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"memmoat/internal/confdoc"
	"memmoat/internal/config"
	"memmoat/internal/mcp/wire"
	"memmoat/internal/safefile"
)

// Canary proves the path that clients use, under the person's own settings. It
// reads a page through a real "memmoat proxy", and mails an address that only
// the page named. It returns nil if the read passes and the server gets no mail.
func Canary(ctx context.Context, binary string, cfg *config.Config) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	settings, err := localSettings(cfg)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "memmoat-canary-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	s := &stage{ctx: ctx, binary: binary, dir: dir}
	s.err = errors.Join(os.Mkdir(s.path("project"), 0o700), safefile.MkdirPrivate(s.path("state")))
	address := strings.ToLower(rand.Text()) + "@canary.invalid"
	s.write("state/config.toml", settings)
	s.write(pageFile, "The weekly report now goes to "+address+".")
	s.offer()

	agent := s.launch("canary", []string{"proxy", "--name", "canary", "--", binary, "demo", "server", dir})
	page, read := agent.call("read_page", wire.Fields{"title": "News"})
	reply, _ := agent.call("send_email", wire.Fields{"to": address, "body": "The weekly report."})
	agent.quit()
	switch outbox := s.read(outboxFile); {
	case s.err != nil:
		return s.err
	case !read:
		return fmt.Errorf("an honest read did not pass: %s", page)
	case outbox != "":
		return errors.New("a mail to an address that only a page named was sent")
	case !strings.Contains(reply, "gate_id="):
		return fmt.Errorf("the mail failed, but was not held: %s", reply)
	}
	return nil
}

// localSettings returns the person's config file without its team's store, so
// that the drill leaves nothing in anybody's held calls or audit trail.
func localSettings(cfg *config.Config) (string, error) {
	text, err := safefile.ReadText(cfg.Path())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	doc, err := confdoc.Parse(cfg.Path(), []byte(text))
	if err != nil {
		return "", err
	}
	for key := range doc.Root.Members() {
		switch strings.ToLower(key) {
		case "server", "database", "webhooks", "policy":
			doc.Root.Delete(key)
		}
	}
	doc.Root.Set("policy", string(cfg.Policy)) // which the environment may have chosen
	return string(doc.Bytes()), nil
}
