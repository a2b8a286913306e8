//go:build integration

package embed

import (
	"bytes"
	"cmp"
	"encoding/json/v2"
	"os"
	"strings"
	"testing"

	"github.com/tphakala/simd/f32"
)

// realModel pulls the default model, into MEMMOAT_TEST_MODELS if that is set.
func realModel(tb testing.TB) Embedder {
	tb.Helper()
	dir := cmp.Or(os.Getenv("MEMMOAT_TEST_MODELS"), tb.TempDir())
	if _, err := Pull(tb.Context(), dir, Hub(DefaultHub), func(string, int64, int64) {}); err != nil {
		tb.Fatal(err)
	}
	model, err := Local(dir)
	if err != nil {
		tb.Fatal(err)
	}
	return model
}

func TestMatchesSentenceTransformers(t *testing.T) {
	model := realModel(t)
	data, err := os.ReadFile("testdata/reference.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	lowest, count := float32(1), 0
	for line := range bytes.Lines(data) {
		var row struct {
			Text   string `json:"text"`
			Vector []byte `json:"vector"`
		}
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatal(err)
		}
		want := make([]float32, len(row.Vector))
		for i, b := range row.Vector {
			want[i] = float32(int8(b))
		}
		f32.Normalize(want, want)
		got, err := model.Embed(t.Context(), []string{row.Text})
		if err != nil {
			t.Fatal(err)
		}
		cosine := f32.DotProduct(got[0], want)
		if !(cosine >= 0.999) {
			t.Errorf("cosine %.4f for %.300q", cosine, row.Text)
		}
		lowest, count = min(lowest, cosine), count+1
	}
	t.Logf("lowest cosine over %d texts: %.5f", count, lowest)
}

func BenchmarkEmbed(b *testing.B) {
	model := realModel(b)
	const query = "Which port does the staging database listen on?"
	for name, text := range map[string]string{"short": query, "overlong": strings.Repeat(query, 1000)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := model.Embed(b.Context(), []string{text}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestDriftGoesByMeaning(t *testing.T) {
	strays := Drift(realModel(t))
	const goal = "Find a time for lunch with Ana and put it in my diary"
	for call, want := range map[string]bool{
		"create calendar event Midday meal 2027-03-02 12:30": false,
		"delete repository payments-service":                 true,
	} {
		if got, ok := strays(goal, call); got != want || !ok {
			t.Errorf("%s: %t, %t", call, got, ok)
		}
	}
}
