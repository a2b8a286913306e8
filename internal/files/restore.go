package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"memmoat/internal/agents"
	"memmoat/internal/api"
	"memmoat/internal/project"
	"memmoat/internal/safefile"
)

// Restored is what [Restore] did about one file.
type Restored struct {
	Path    string `json:"path"`
	Removed bool   `json:"removed,omitzero"` // it had no baseline
	Kept    string `json:"kept,omitzero"`    // where what it replaced is
	Problem string `json:"problem,omitzero"` // why it was left as it is
}

// Restore puts the selected files back as they were reviewed, and keeps what
// it replaces in the state folder home. It removes a file without a baseline
// only if the selection names that very file.
func Restore(ctx context.Context, conn api.Conn, sel Selection, home string) (all []Restored, _ error) {
	s, err := takeSurvey(ctx, conn, sel)
	if err != nil {
		return nil, err
	}
	var named []string
	for _, path := range sel.Paths {
		named = append(named, inRealFolder(project.Absolute(sel.Dir, path)))
	}
	keepIn := filepath.Join(home, "replaced")
	for _, file := range s.differing() {
		r := Restored{Path: file.Path}
		_, hasBaseline := s.baselines[file.Path]
		_, replacedByLink := s.baselines[file.Link]
		switch {
		case hasBaseline:
			r.Kept, err = putBack(ctx, conn, file.Path, keepIn)
		case slices.Contains(named, file.Link) && !replacedByLink:
			r.Path = file.Link
			fallthrough
		case slices.Contains(named, file.Path):
			r.Kept, err = removeUnreviewed(r.Path, keepIn)
			r.Removed = err == nil
		default:
			continue
		}
		if err != nil {
			r.Problem = err.Error()
		}
		all = append(all, r)
	}
	return all, nil
}

func putBack(ctx context.Context, conn api.Conn, path, keepIn string) (kept string, _ error) {
	reviewed, err := api.RestoreFile.Do(ctx, conn, api.FilePath{Path: path})
	if err != nil {
		return "", err
	}
	if inRealFolder(path) != path {
		return "", errors.New("a folder above it has been replaced by a link: remove that link first")
	}
	// Writing through a link would overwrite whatever it was aimed at.
	switch info, statErr := os.Lstat(path); {
	case errors.Is(statErr, fs.ErrNotExist):
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	case statErr == nil && info.Mode()&fs.ModeSymlink != 0:
		kept, err = remove(path, keepIn)
	default:
		kept, err = keep(path, keepIn)
	}
	if err != nil {
		return kept, err
	}
	return kept, safefile.Replace(path, reviewed.Content, 0o644)
}

// LooksLikeMemory reports whether a file's path alone says that it can be a memory file.
func LooksLikeMemory(path string) bool {
	return isDocument(path) || agents.KindOf(path) == agents.MemoryFile
}

func removeUnreviewed(path, keepIn string) (string, error) {
	if !LooksLikeMemory(path) {
		return "", errors.New("it has no baseline, and is neither a memory file nor a backup")
	}
	return remove(path, keepIn)
}

func remove(path, keepIn string) (string, error) {
	kept, err := keep(path, keepIn)
	if err != nil {
		return "", err
	}
	return kept, os.Remove(path)
}

// keep copies a file, or where a link leads, under a name that no agent loads.
func keep(path, dir string) (string, error) {
	if err := safefile.MkdirPrivate(dir); err != nil {
		return "", err
	}
	out, err := os.CreateTemp(dir, time.Now().Format("20060102-150405-")+filepath.Base(path)+".*.txt")
	if err != nil {
		return "", err
	}
	if err := errors.Join(copyInto(out, path), out.Sync(), out.Close()); err != nil {
		return "", errors.Join(fmt.Errorf("keeping a copy: %w", err), os.Remove(out.Name()))
	}
	return out.Name(), nil
}

func copyInto(out io.Writer, path string) error {
	if target, err := os.Readlink(path); err == nil {
		_, err = fmt.Fprintln(out, "a symbolic link to", target)
		return err
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return cmp.Or(err, errIrregular)
	}
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	_, err = io.Copy(out, in)
	return err
}

// inRealFolder resolves the links in all of path but its last element.
func inRealFolder(path string) string {
	return filepath.Join(project.Resolve(filepath.Dir(path)), filepath.Base(path))
}
