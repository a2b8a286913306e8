package store

import (
	"cmp"
	"database/sql"
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
	_ "github.com/ncruces/go-sqlite3/vfs/adiantum" // encrypts the database and its journal
)

const (
	cipherBlock = 4096
	// A frame of the journal is a header and a page: see https://sqlite.org/fileformat2.html#wal_frame_format.
	frameHeader = 24
	maxGathered = 64
)

// gatheringVFS returns the name of the encrypting file system whose journals are [journal]s.
var gatheringVFS = sync.OnceValue(func() string {
	vfs.Register("gathering", gatheringDisk{vfs.Find("adiantum")})
	return "gathering"
})

type gatheringDisk struct{ vfs.VFS }

func (d gatheringDisk) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	isJournal := flags&vfs.OPEN_WAL != 0
	file, flags, err := vfsutil.WrapOpenFilename(d.VFS, name, flags)
	if err == nil && isJournal {
		file = &journal{File: file}
	}
	return file, flags, err
}

// A journal gathers the frames of a commit into one write. SQLite writes each header
// and page apart, and across the cipher's blocks, so that every block would be read,
// decrypted, encrypted and written three times.
//
// Others may read the frames once SQLite has written the last and, if it syncs, synced. Nothing is held past that.
type journal struct {
	vfs.File
	gathering bool
	syncs     durability
	gathered  []piece
	// bytes holds the pieces, and run those that are joined. Both are used again.
	bytes, run []byte
	// These say where the commit's last frame has its header, and where its latest page went.
	// SQLite writes the two in either order.
	lastHeader, latestPage int64
}

type piece struct {
	offset int64
	data   []byte
}

// journalOf is for a connection that is in a transaction, and so has its journal open.
func journalOf(conn *sql.Conn) (j *journal) {
	_ = conn.Raw(func(raw any) error { // with no journal, commits are only slower
		found, _ := raw.(driver.Conn).Raw().FileControl("main", sqlite3.FCNTL_JOURNAL_POINTER)
		j, _ = found.(*journal)
		return nil
	})
	return j
}

// gather lasts for one commit. Whatever a failed one leaves is dropped: the write
// lock has gone by then, and with it the right to that place in the file.
func (j *journal) gather(d durability, commit func() error) error {
	if j == nil {
		return commit()
	}
	j.gathering, j.syncs, j.lastHeader, j.latestPage = true, d, 0, 0
	err := commit()
	if err == nil && len(j.gathered) > 0 {
		err = errors.New("SQLite ended a commit without its last frame")
	}
	j.gathering, j.gathered, j.bytes = false, j.gathered[:0], j.bytes[:0]
	return err
}

func (j *journal) WriteAt(p []byte, offset int64) (int, error) {
	if !j.gathering {
		return j.File.WriteAt(p, offset)
	}
	j.bytes = append(j.bytes, p...)
	j.gathered = append(j.gathered, piece{offset, j.bytes[len(j.bytes)-len(p):]})
	if len(p) != frameHeader {
		j.latestPage = offset
	} else if binary.BigEndian.Uint32(p[4:]) != 0 {
		j.lastHeader = offset
	}
	if j.gathering = j.syncs == synced || j.lastHeader+frameHeader != j.latestPage; j.gathering && len(j.gathered) < maxGathered {
		return len(p), nil
	}
	return len(p), j.flush()
}

// flush joins the pieces that touch.
func (j *journal) flush() error {
	pieces := j.gathered
	j.gathered, j.bytes, j.run = j.gathered[:0], j.bytes[:0], j.run[:0]
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(a.offset, b.offset) })
	for i, p := range pieces {
		j.run = append(j.run, p.data...)
		end := p.offset + int64(len(p.data))
		if i+1 < len(pieces) && pieces[i+1].offset == end {
			continue
		}
		start := end - int64(len(j.run))
		if !j.gathering && p.offset == j.latestPage {
			// Nothing that counts follows the last frame, and a whole block need not be read first.
			j.run = append(j.run, make([]byte, -end&(cipherBlock-1))...)
		}
		if _, err := j.File.WriteAt(j.run, start); err != nil {
			return err
		}
		j.run = j.run[:0]
	}
	return nil
}

func (j *journal) ReadAt(p []byte, offset int64) (int, error) {
	if err := j.flush(); err != nil {
		return 0, err
	}
	return j.File.ReadAt(p, offset)
}

func (j *journal) Sync(flags vfs.SyncFlag) error {
	if err := j.flush(); err != nil {
		return err
	}
	j.gathering = j.gathering && j.lastHeader == 0 // a new journal's header is synced before any frame
	return j.File.Sync(flags)
}
