package bert

import (
	"encoding/binary"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"unsafe"
)

// tensors gives views of the float32 tensors of a safetensors file. The first
// failure sticks in err, so that a whole model is read before one check.
type tensors struct {
	index map[string]tensorEntry
	data  []byte
	err   error
}

type tensorEntry struct {
	Type    string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets []uint64 `json:"data_offsets"`
}

func parseTensors(file []byte) (*tensors, error) {
	const prefix = 8
	if len(file) < prefix || binary.LittleEndian.Uint64(file) > uint64(len(file)-prefix) {
		return nil, errors.New("not a safetensors file (a Git LFS pointer, or cut short?)")
	}
	end := prefix + binary.LittleEndian.Uint64(file)
	t := &tensors{data: file[end:]}
	if err := json.Unmarshal(file[prefix:end], &t.index); err != nil {
		return nil, fmt.Errorf("bad safetensors header: %w", err)
	}
	return t, nil
}

// get returns the tensor, which must have this shape of positive sizes.
func (t *tensors) get(name string, shape ...int) []float32 {
	entry, ok := t.index[name]
	if !ok {
		entry, ok = t.index["bert."+name]
	}
	count := uint64(1)
	for _, n := range shape {
		count *= uint64(n)
	}
	at := entry.Offsets
	switch {
	case t.err != nil:
	case !ok:
		t.err = fmt.Errorf("tensor %s is missing", name)
	case entry.Type != "F32" || !slices.Equal(entry.Shape, shape):
		t.err = fmt.Errorf("tensor %s is %q %v, want F32 %v", name, entry.Type, entry.Shape, shape)
	case len(at) != 2 || at[0] > at[1] || at[1] > uint64(len(t.data)) || at[1]-at[0] != 4*count:
		t.err = fmt.Errorf("tensor %s lies outside the file (cut short?)", name)
	default:
		return unsafe.Slice((*float32)(unsafe.Pointer(&t.data[at[0]])), count) //nolint:gosec // bounds are checked above
	}
	return nil
}
