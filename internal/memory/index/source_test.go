package index

import (
	"context"
)

var background = context.Background()

// A shelf is a Source in memory that packs and trims its log as the store does.
type shelf struct {
	first  uint32
	log    [][]byte
	blocks [][Buckets][]byte
}

func (s *shelf) next() uint32 { return s.first + uint32(len(s.log)) }

func (s *shelf) append(e Entry) {
	s.log = append(s.log, e.Append(nil))
	if s.next()%BlockSize != 0 {
		return
	}
	s.first, s.log = s.next()-BlockSize, s.log[len(s.log)-BlockSize:]
	var entries []Entry
	for _, data := range s.log {
		e, _ := Decode(data)
		entries = append(entries, e)
	}
	s.blocks = append(s.blocks, Pack(entries))
}

func (s *shelf) PackedBlocks(context.Context) (uint32, error) { return uint32(len(s.blocks)), nil }

func (s *shelf) Bucket(_ context.Context, bucket int, end uint32, visit func(uint32, []byte) error) error {
	for block := range end {
		if err := visit(block, s.blocks[block][bucket]); err != nil {
			return err
		}
	}
	return nil
}

func (s *shelf) Log(_ context.Context, from uint32, visit func(uint32, []byte) error) error {
	for position := max(from, s.first); position < s.next(); position++ {
		if err := visit(position, s.log[position-s.first]); err != nil {
			return err
		}
	}
	return nil
}
