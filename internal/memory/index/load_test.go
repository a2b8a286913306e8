package index

import (
	"context"
	"errors"
	"math"
	"runtime"
	"testing"
)

// A farEnd holds nothing, and says that its log is as long as can be. Positions are not authenticated.
type farEnd struct{}

func (farEnd) PackedBlocks(context.Context) (uint32, error) { return math.MaxUint32/BlockSize - 1, nil }

func (farEnd) Bucket(context.Context, int, uint32, func(uint32, []byte) error) error { return nil }

func (farEnd) Log(context.Context, uint32, func(uint32, []byte) error) error { return nil }

func TestAWrongEndOfTheLogIsDamageAndTakesLittleMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := New(farEnd{}).Spaces(t.Context(), 0)
	runtime.ReadMemStats(&after)
	if taken := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrDamaged) || taken > 1<<30 {
		t.Errorf("got %v after taking %d MiB, want damage", err, taken>>20)
	}
}
