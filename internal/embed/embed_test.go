package embed

import (
	"context"
	"encoding/binary"
	"encoding/json/v2"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tphakala/simd/f32"
	"pgregory.net/rapid"

	"memmoat/internal/config"
	"memmoat/internal/embed/bert"
	"memmoat/internal/llm/llmtest"
	_ "memmoat/internal/seeded"
)

// tinyModel saves a BERT of random weights, with sizes that no kernel's width divides.
func tinyModel(t *testing.T, seed uint64) string {
	t.Helper()
	const hidden, wide = 18, 37
	shapes := map[string][]int{
		"embeddings.word_embeddings.weight":       {7, hidden},
		"embeddings.position_embeddings.weight":   {16, hidden},
		"embeddings.token_type_embeddings.weight": {2, hidden},
	}
	for name, shape := range map[string][]int{
		"attention.self.query": {hidden, hidden}, "attention.self.key": {hidden, hidden}, "attention.self.value": {hidden, hidden},
		"attention.output.dense": {hidden, hidden}, "intermediate.dense": {wide, hidden}, "output.dense": {hidden, wide},
		"attention.output.LayerNorm": {hidden}, "output.LayerNorm": {hidden},
	} {
		shapes["encoder.layer.0."+name+".weight"], shapes["encoder.layer.0."+name+".bias"] = shape, shape[:1]
	}
	shapes["embeddings.LayerNorm.weight"], shapes["embeddings.LayerNorm.bias"] = []int{hidden}, []int{hidden}
	random := rand.New(rand.NewPCG(seed, 0))
	index := map[string]any{}
	var data []byte
	for name, shape := range shapes {
		start := len(data)
		for range shape[0] * slices.Concat(shape, []int{1})[1] {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(random.Float32()-0.5))
		}
		index[name] = map[string]any{"dtype": "F32", "shape": shape, "data_offsets": []int{start, len(data)}}
	}
	header, _ := json.Marshal(index)
	header = append(header, strings.Repeat(" ", -len(header)&7)...)
	dir := t.TempDir()
	for name, text := range map[string]string{
		bert.ConfigFile: "\uFEFF" + `{"model_type":"bert","hidden_act":"gelu","hidden_size":18,"intermediate_size":37,"num_attention_heads":2,
			"num_hidden_layers":1,"max_position_embeddings":16,"type_vocab_size":2,"vocab_size":7,"layer_norm_eps":1e-12}`,
		bert.SentenceFile:  `{"max_seq_length":12,"do_lower_case":false}`,
		bert.PoolingFile:   `{"pooling_mode_mean_tokens":true}`,
		bert.TokenizerFile: `{"do_lower_case":true}`,
		bert.VocabFile:     "[UNK]\r\n[CLS]\r\n[SEP]\r\ncafe\r\nrun\r\n##s\r\n.\r\n",
		bert.WeightsFile:   string(slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header, data)),
	} {
		write(t, filepath.Join(dir, name), text)
	}
	return dir
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func quiet(string, int64, int64) {}

// modelsDir is a folder whose removal may fail, as it does on Windows while weights are mapped.
func modelsDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "models") //nolint:usetesting // see above
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func install(t *testing.T, dir string, source Source) Embedder {
	t.Helper()
	id, err := Pull(t.Context(), dir, source, quiet)
	if err != nil {
		t.Fatal(err)
	}
	e, err := Local(dir)
	if err != nil || e.ID() != id {
		t.Fatalf("got %v, %v; want %s", e, err, id)
	}
	return e
}

func TestAnyTextGetsAUnitVector(t *testing.T) {
	e := install(t, modelsDir(t), Folder(tinyModel(t, 1)))
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text") + string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
		got, err := e.Embed(context.Background(), []string{text, strings.Repeat("runs.", 9), text})
		if err != nil || !(math.Abs(float64(f32.SumOfSquares(got[0]))-1) < 1e-4) || !slices.Equal(got[0], got[2]) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
	got, _ := e.Embed(t.Context(), []string{"cafe runs.", " CAFÉ\tRu\u200bns .", "runs cafe."})
	if !slices.Equal(got[0], got[1]) || slices.Equal(got[0], got[2]) {
		t.Error("case, accents and spacing should not count, and order should")
	}
}

func TestChangingTheModelNeverMixesVectors(t *testing.T) {
	dir := modelsDir(t)
	if e, err := Local(dir); e != nil || err != nil {
		t.Fatalf("got %v, %v before any pull", e, err)
	}
	old := install(t, dir, Folder(tinyModel(t, 1)))
	if install(t, dir, Folder(tinyModel(t, 2))).ID() == old.ID() {
		t.Error("other weights have the same ID")
	}
	if _, err := old.Embed(t.Context(), []string{"run"}); err == nil {
		t.Error("the old ID was served from other weights")
	}
}

func TestABadFolderLeavesTheModelInUse(t *testing.T) {
	dir := modelsDir(t)
	good := install(t, dir, Folder(tinyModel(t, 1)))
	for want, spoil := range map[string]func(name, text string) string{
		"Git LFS":      func(name, text string) string { return pick(name == bert.WeightsFile, "version https://", text) },
		"cut short":    func(name, text string) string { return pick(name == bert.WeightsFile, text[:len(text)-1], text) },
		"only BERT":    func(_, text string) string { return strings.Replace(text, `"bert"`, `"mpnet"`, 1) },
		"want F32":     func(_, text string) string { return strings.Replace(text, `"F32"`, `"F16"`, 1) },
		"out of range": func(_, text string) string { return strings.Replace(text, `heads":2`, `heads":0`, 1) },
		"more than":    func(name, text string) string { return pick(name == bert.VocabFile, text+"extra\n", text) },
	} {
		folder := tinyModel(t, 2)
		for _, f := range Folder("").files {
			text, _ := os.ReadFile(filepath.Join(folder, f.name))
			write(t, filepath.Join(folder, f.name), spoil(f.name, string(text)))
		}
		if _, err := Pull(t.Context(), dir, Folder(folder), quiet); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	entries, _ := os.ReadDir(dir)
	if now, _ := Local(dir); now.ID() != good.ID() || len(entries) != len([]string{good.ID(), currentFile, "lock"}) {
		t.Errorf("the folder holds %v, and %s is in use", entries, now.ID())
	}
}

func pick(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func TestDownloadsAreCheckedAgainstTheirPins(t *testing.T) {
	folder, requests := tinyModel(t, 1), 0
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests++
		_, name, _ := strings.Cut(r.URL.Path, defaultRevision)
		http.ServeFile(w, r, filepath.Join(folder, name))
	}))
	defer hub.Close()
	dir, source := modelsDir(t), Hub(hub.URL)
	if _, err := Pull(t.Context(), dir, source, quiet); err == nil || !strings.Contains(err.Error(), "not the pinned") {
		t.Fatal(err)
	}
	for i, f := range source.files {
		text, _ := os.ReadFile(filepath.Join(folder, f.name))
		source.files[i], _ = digest(file{name: f.name}, strings.NewReader(string(text)))
	}
	id := install(t, dir, source).ID()
	requests = 0
	if install(t, dir, source); requests != 0 {
		t.Error("an intact model was downloaded again")
	}
	write(t, filepath.Join(dir, id, bert.VocabFile), "damaged")
	if _, err := install(t, dir, source).Embed(t.Context(), []string{"run"}); err != nil {
		t.Errorf("a pull did not repair the model: %v", err)
	}
}

func TestEndpoint(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var req struct {
			Input []string `json:"input"`
		}
		if json.UnmarshalRead(r.Body, &req) != nil || r.URL.Path != "/embeddings" || r.Header.Get("Authorization") != "Bearer k" ||
			slices.ContainsFunc(req.Input, func(s string) bool { return s == "" || len(s) > 30_000 }) {
			w.WriteHeader(http.StatusBadRequest)
		}
		var items []string
		for i, text := range slices.Backward(req.Input) {
			items = append(items, fmt.Sprintf(`{"index":%d,"embedding":[3,%d]}`, i, len(text)))
		}
		fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(items, ","))
	}))
	defer server.Close()
	sources := llmtest.Sources("openai", config.Provider{BaseURL: server.URL, APIKey: "k"})
	sources.Config.Embedding = config.Embedding{Provider: "openai", Model: "small"}
	e, err := Configured(t.TempDir(), sources)
	if err != nil {
		t.Fatal(err)
	}
	got, err := e.Embed(t.Context(), append(make([]string, 100), strings.Repeat("long ", 1e5), "four"))
	if err != nil || len(got) != 102 || f32.EuclideanDistance(got[101], []float32{0.6, 0.8}) > 1e-6 {
		t.Fatalf("got %v, %v", got, err)
	}
	if Drift(e) != nil {
		t.Error("calls would be sent to an endpoint")
	}
}
