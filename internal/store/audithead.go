package store

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"memmoat/internal/safefile"
)

// The head of each audit chain is kept in a file beside the database, so that
// cutting records from the end, or putting an old database back, shows.

const linkSize = 8 + sha256.Size

func (l link) bytes() []byte {
	return append(binary.BigEndian.AppendUint64(nil, uint64(l.seq)), l.seal...)
}

// parseLink gives the start of the chain for anything but a link.
func parseLink(b []byte) link {
	if len(b) != linkSize {
		return link{}
	}
	return link{int64(binary.BigEndian.Uint64(b)), b[8:]}
}

// auditHeadPath does not use the tenant's name, which may differ from another's only by case.
func (t Tenant) auditHeadPath() string {
	name := sha256.Sum256([]byte(t.name))
	suffix := ".head"
	if t.store.backend.shared() {
		suffix = ".shared-head" // the folder's own store has another chain
	}
	return filepath.Join(t.store.dir, "audit-"+hex.EncodeToString(name[:8])+suffix)
}

func (t Tenant) auditHead() (link, bool) {
	file, err := safefile.LockWithin(t.auditHeadPath(), lockWait)
	if _, cannotOpen := errors.AsType[*fs.PathError](err); cannotOpen { // as on a read-only disk
		file, err = os.Open(t.auditHeadPath())
	}
	if err != nil {
		return link{}, false
	}
	defer file.Close()
	return t.readAuditHead(file)
}

func (t Tenant) readAuditHead(file *os.File) (link, bool) {
	var content [linkSize + sha256.Size]byte
	if _, err := io.ReadFull(file, content[:]); err != nil || !t.sealed(content[linkSize:], "audit head", content[:linkSize]) {
		return link{}, false
	}
	return parseLink(content[:linkSize]), true
}

func (t Tenant) advanceAuditHead(to link) error {
	file, err := safefile.LockWithin(t.auditHeadPath(), lockWait)
	if err != nil {
		return err
	}
	defer file.Close()
	if head, _ := t.readAuditHead(file); head.seq >= to.seq {
		return nil
	}
	_, err = file.WriteAt(append(to.bytes(), t.seal("audit head", to.bytes())...), 0)
	return err
}
