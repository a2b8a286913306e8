package files

import (
	"bytes"
	"cmp"
	"io"
	"os"
)

// readInto reads a regular file up to just past [MaxSize].
func readInto(buffer *bytes.Buffer, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return cmp.Or(err, errIrregular)
	}
	_, err = buffer.ReadFrom(io.LimitReader(f, MaxSize+1))
	return err
}
