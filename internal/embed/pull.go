package embed

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"memmoat/internal/embed/bert"
	"memmoat/internal/safefile"
)

// DefaultModel is the model that Hub offers.
const DefaultModel = "sentence-transformers/all-MiniLM-L6-v2"

// DefaultHub is where DefaultModel is published.
const DefaultHub = "https://huggingface.co"

const (
	defaultRevision = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
	maxFileSize     = 4 << 30
	stallTimeout    = 2 * time.Minute
	idPrefix        = "bert-"
)

// A Source offers the files of a model.
type Source struct {
	files []file
	open  func(ctx context.Context, name string) (io.ReadCloser, error)
}

// A file has a size and a hash if it is pinned.
type file struct {
	name   string
	size   int64
	sha256 string
}

// Hub is DefaultModel at a Hugging Face endpoint, with every file pinned.
func Hub(endpoint string) Source {
	base := strings.TrimRight(endpoint, "/") + "/" + DefaultModel + "/resolve/" + defaultRevision + "/"
	return Source{
		files: []file{
			{bert.ConfigFile, 612, "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41"},
			{bert.SentenceFile, 53, "fc1993fde0a95c24ec6c022539d41cf6e2f7c9721e5415d6fb6897472a9cd4b7"},
			{bert.PoolingFile, 190, "4be450dde3b0273bb9787637cfbd28fe04a7ba6ab9d36ac48e92b11e350ffc23"},
			{bert.TokenizerFile, 350, "acb92769e8195aabd29b7b2137a9e6d6e25c476a4f15aa4355c233426c61576b"},
			{bert.VocabFile, 231508, "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3"},
			{bert.WeightsFile, 90868376, "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"},
		},
		open: func(ctx context.Context, name string) (io.ReadCloser, error) { return get(ctx, base+name) },
	}
}

// Folder is a model that sentence-transformers saved in dir.
func Folder(dir string) Source {
	source := Source{open: func(_ context.Context, name string) (io.ReadCloser, error) {
		return os.Open(filepath.Join(dir, name))
	}}
	for _, f := range Hub("").files {
		source.files = append(source.files, file{name: f.name})
	}
	return source
}

func get(ctx context.Context, url string) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		resp.Body.Close()
		return nil, fmt.Errorf("%s answered with status %d", req.URL.Host, resp.StatusCode)
	}
	return resp.Body, nil
}

// Progress hears how much of a file has arrived. An unknown total is zero.
type Progress func(name string, done, total int64)

// Pull installs the source's model in the folder dir and returns its ID. The
// model in use changes only once the new one is whole and has been seen to load.
func Pull(ctx context.Context, dir string, source Source, progress Progress) (string, error) {
	if err := errors.Join(safefile.MkdirPrivate(filepath.Dir(dir)), safefile.MkdirPrivate(dir)); err != nil {
		return "", err
	}
	lock, err := safefile.Lock(filepath.Join(dir, "lock"))
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if id := modelID(source.files); intact(filepath.Join(dir, id), source.files) {
		return id, activate(dir, id)
	}
	staging := filepath.Join(dir, "partial")
	if err := os.RemoveAll(staging); err != nil { // what a killed pull left
		return "", err
	}
	defer os.RemoveAll(staging)

	var files []file
	for _, want := range source.files {
		got, err := source.fetch(ctx, want, filepath.Join(staging, want.name), progress)
		if err != nil {
			return "", fmt.Errorf("%s: %w", want.name, err)
		}
		files = append(files, got)
	}
	model, err := bert.Load(staging)
	if err != nil {
		return "", err
	}
	if err := model.Close(); err != nil {
		return "", err
	}
	id := modelID(files)
	if target := filepath.Join(dir, id); !intact(target, files) {
		if err := errors.Join(os.RemoveAll(target), os.Rename(staging, target)); err != nil {
			return "", err
		}
	}
	return id, activate(dir, id)
}

// fetch copies a file to path and checks it against its pin.
func (s Source) fetch(ctx context.Context, want file, path string, progress Progress) (file, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("nothing arrived for %v", stallTimeout)) })
	defer stall.Stop()

	in, err := s.open(ctx, want.name)
	if err != nil {
		return file{}, err
	}
	defer in.Close()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return file{}, err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return file{}, err
	}
	var done int64
	watch := writerFunc(func(p []byte) (int, error) {
		stall.Reset(stallTimeout)
		done += int64(len(p))
		progress(want.name, done, want.size)
		return len(p), context.Cause(ctx)
	})
	got, err := digest(want, io.TeeReader(in, io.MultiWriter(out, watch)))
	if err := errors.Join(err, out.Sync(), out.Close()); err != nil {
		return file{}, err
	}
	if want.sha256 != "" && got != want {
		return file{}, fmt.Errorf("its SHA-256 is %s, not the pinned %s; nothing was installed", got.sha256, want.sha256)
	}
	return got, nil
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// digest measures r, reading just far enough to see that it is too long.
func digest(want file, r io.Reader) (file, error) {
	limit := int64(maxFileSize)
	if want.size > 0 {
		limit = want.size
	}
	hash := sha256.New()
	size, err := io.Copy(hash, io.LimitReader(r, limit+1))
	if size > limit {
		err = fmt.Errorf("it is larger than %d bytes", limit)
	}
	return file{want.name, size, hex.EncodeToString(hash.Sum(nil))}, err
}

func intact(dir string, files []file) bool {
	for _, want := range files {
		f, err := os.Open(filepath.Join(dir, want.name))
		if err != nil {
			return false
		}
		got, err := digest(want, f)
		if errors.Join(err, f.Close()) != nil || got != want {
			return false
		}
	}
	return true
}

func modelID(files []file) string {
	hash := sha256.New()
	for _, f := range files {
		fmt.Fprintln(hash, f.name, f.sha256)
	}
	return idPrefix + hex.EncodeToString(hash.Sum(nil)[:8])
}

// activate makes id the model in use and clears the others away.
func activate(dir, id string) error {
	if err := safefile.WritePrivate(filepath.Join(dir, currentFile), []byte(id+"\n")); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); name != id && strings.HasPrefix(name, idPrefix) {
			// Windows refuses while a process has the weights mapped. The next pull tries again.
			_ = os.RemoveAll(filepath.Join(dir, name))
		}
	}
	return err
}
