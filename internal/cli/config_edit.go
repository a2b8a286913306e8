package cli

import (
	"errors"
	"io/fs"
	"strings"

	"memmoat/internal/confdoc"
	"memmoat/internal/config"
	"memmoat/internal/safefile"
)

// editSetting changes one top-level setting in the config file, and leaves the
// rest as the person wrote it. edit gets the key in the file's own letter case.
func editSetting(cfg *config.Config, key string, edit func(root *confdoc.Node, key string) error) error {
	content, err := confdoc.ReadFile(cfg.Path())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	doc, err := confdoc.Parse(cfg.Path(), content)
	if err != nil {
		return err
	}
	for written := range doc.Root.Members() {
		if strings.EqualFold(written, key) {
			key = written
		}
	}
	if err := errors.Join(edit(doc.Root, key), safefile.MkdirPrivate(cfg.Home)); err != nil {
		return err
	}
	return safefile.Replace(cfg.Path(), doc.Bytes(), 0o600)
}
