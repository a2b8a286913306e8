package files

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"

	"memmoat/internal/agents"
	"memmoat/internal/api"
	"memmoat/internal/project"
)

// MaxSize is the most that is read of one file.
const MaxSize = 4 << 20

const tooLarge = "is larger than 4 MB: split it"

// Read returns a file as it is now. One that is gone has no hash.
func Read(b api.Baseline) api.File { return read(b, new(bytes.Buffer)) }

// read returns content that lives in buffer.
func read(b api.Baseline, buffer *bytes.Buffer) api.File {
	file := api.File{Baseline: b}
	var err error
	switch {
	case b.Settings:
		var digest string
		digest, err = agents.Digest(b.Path)
		file.Content = []byte(digest)
	case !isDocument(b.Path) && project.HoldsCredentials(b.Path):
		// An import can name any file, and content is stored and shown.
		if _, err = os.Stat(b.Path); err == nil {
			err = errors.New("it holds credentials, which no memory file should import")
		}
	default:
		buffer.Reset()
		err = readInto(buffer, b.Path)
		file.Content = buffer.Bytes()
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		file.SHA256, file.Content = "", nil
		return file
	case err != nil:
		file.Problem = "cannot be read: " + err.Error()
	case len(file.Content) > MaxSize:
		file.Content, file.Problem = file.Content[:MaxSize], tooLarge
	}
	file.SHA256 = Sum(file.Content)
	return file
}

var errIrregular = errors.New("it is not a regular file")

// perWorker is how many files make another goroutine worth starting.
const perWorker = 16

// inParallel calls do for 0 to n-1. Each goroutine has a buffer of its own.
func inParallel(n int, do func(i int, buffer *bytes.Buffer)) {
	var next atomic.Int64
	work := func() {
		var buffer bytes.Buffer
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			do(i, &buffer)
		}
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0)-1, n/perWorker) {
		workers.Go(work)
	}
	work()
	workers.Wait()
}
