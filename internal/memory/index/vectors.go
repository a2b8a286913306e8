package index

import (
	"context"
	"encoding/binary"
	"math"
	"sync"

	"github.com/tphakala/simd/i8"
)

// A VectorSource visits, in order, the stored vectors of one model for the
// memories from a number on. Vectors are stored in that order too.
type VectorSource func(ctx context.Context, from uint32, visit func(n uint32, data []byte) error) error

// Vectors is a lazy cache of a [VectorSource]. It is safe for concurrent use.
type Vectors struct {
	source VectorSource

	mu     sync.RWMutex
	next   uint32   // the first memory that has not been read
	rows   [][]int8 // one for each passage
	scales []float32
	owners []uint32
}

// NewVectors returns a cache that has read nothing yet.
func NewVectors(source VectorSource) *Vectors { return &Vectors{source: source} }

// AppendVector appends the stored form of one passage's vector: a scale, and a
// byte for each dimension.
func AppendVector(b []byte, vector []float32) []byte {
	row, scale := quantize(vector)
	b = binary.LittleEndian.AppendUint32(b, math.Float32bits(scale))
	b = binary.AppendUvarint(b, uint64(len(row)))
	for _, x := range row {
		b = append(b, byte(x))
	}
	return b
}

func quantize(vector []float32) (row []int8, scale float32) {
	scale = math.SmallestNonzeroFloat32
	for _, x := range vector {
		scale = max(scale, x/math.MaxInt8, -x/math.MaxInt8)
	}
	row = make([]int8, len(vector))
	i8.Quantize(row, vector, scale, 0)
	return row, scale
}

// Similar returns, by number, the cosine between query and the closest passage
// of each memory that has a vector.
func (v *Vectors) Similar(ctx context.Context, query []float32) ([]float32, error) {
	if err := v.follow(ctx); err != nil {
		return nil, err
	}
	row, scale := quantize(query)
	v.mu.RLock()
	defer v.mu.RUnlock()
	products, similar := make([]int32, len(v.rows)), make([]float32, v.next)
	i8.DotProductBatch(products, v.rows, row)
	for i, product := range products {
		n := v.owners[i]
		similar[n] = max(similar[n], float32(product)*scale*v.scales[i])
	}
	return similar, nil
}

func (v *Vectors) follow(ctx context.Context) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.source(ctx, v.next, func(n uint32, data []byte) error {
		v.next = n + 1
		return EachVector(data, func(row []int8, scale float32) {
			v.rows, v.scales, v.owners = append(v.rows, row), append(v.scales, scale), append(v.owners, n)
		})
	})
}

// EachVector visits what [AppendVector] appended to data.
func EachVector(data []byte, visit func(row []int8, scale float32)) error {
	r := reader{data: data}
	for r.more() {
		scale := math.Float32frombits(binary.LittleEndian.Uint32(r.fixed(4)))
		stored := r.sized()
		row := make([]int8, len(stored))
		for i, x := range stored {
			row[i] = int8(x)
		}
		visit(row, scale)
	}
	return r.err
}
