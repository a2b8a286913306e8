package bert

import (
	"slices"
	"testing"
)

func FuzzTensors(f *testing.F) {
	f.Add([]byte("\x38\x00\x00\x00\x00\x00\x00\x00" + `{"t":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}}  12345678`))
	f.Fuzz(func(t *testing.T, file []byte) {
		tensors, err := parseTensors(file)
		if err != nil {
			return
		}
		if got := tensors.get("t", 2); (len(got) == 2) != (tensors.err == nil) {
			t.Fatalf("got %v, %v", got, tensors.err)
		}
	})
}

// Stopping at the limit gives the same tokens as reading on and then cutting.
func FuzzTokenizer(f *testing.F) {
	tokenizer, err := newTokenizer("[UNK]\n[CLS]\n[SEP]\na\n##a\n##b\n.\n東", true)
	if err != nil {
		f.Fatal(err)
	}
	f.Add("Áab.東[SEP]a\u200bb abc \xff")
	f.Fuzz(func(t *testing.T, text string) {
		const limit = 6
		whole := tokenizer.encode(text, maxSize)
		want := slices.Concat(whole[:min(len(whole), limit)-1], []int{tokenizer.sep})
		if got := tokenizer.encode(text, limit); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
