// Package bert runs a sentence-transformers model of the BERT family on the
// CPU, without cgo. Weights stay in their file, which is memory-mapped, so
// loading is quick and all processes share one copy.
package bert

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/edsrzf/mmap-go"

	"memmoat/internal/safefile"
)

// The files of a model's folder, as sentence-transformers saves them.
const (
	ConfigFile    = "config.json"
	SentenceFile  = "sentence_bert_config.json"
	PoolingFile   = "1_Pooling/config.json"
	TokenizerFile = "tokenizer_config.json"
	VocabFile     = "vocab.txt"
	WeightsFile   = "model.safetensors"
)

// maxSize bounds every dimension of a model, so that products cannot overflow.
const maxSize = 1 << 20

// settings merges the model's JSON files, whose keys do not overlap.
type settings struct {
	Type         string  `json:"model_type"`
	Activation   string  `json:"hidden_act"`
	Hidden       int     `json:"hidden_size"`
	Intermediate int     `json:"intermediate_size"`
	Heads        int     `json:"num_attention_heads"`
	Layers       int     `json:"num_hidden_layers"`
	Positions    int     `json:"max_position_embeddings"`
	Segments     int     `json:"type_vocab_size"`
	Vocab        int     `json:"vocab_size"`
	Epsilon      float32 `json:"layer_norm_eps"`
	MaxTokens    int     `json:"max_seq_length"`
	Uncased      bool    `json:"do_lower_case"`
	PoolMean     bool    `json:"pooling_mode_mean_tokens"`
	PoolFirst    bool    `json:"pooling_mode_cls_token"`
}

func readSettings(dir string) (settings, error) {
	var s settings
	// The tokenizer's file comes last: its do_lower_case is the one that counts.
	for _, name := range []string{ConfigFile, SentenceFile, PoolingFile, TokenizerFile} {
		text, err := safefile.ReadText(filepath.Join(dir, name))
		if err != nil {
			return s, err
		}
		if err := json.Unmarshal([]byte(text), &s); err != nil {
			return s, fmt.Errorf("%s: %w", name, err)
		}
	}
	if s.Type != "bert" || s.Activation != "gelu" {
		return s, fmt.Errorf("only BERT models with GELU can run locally, and this is %q with %q", s.Type, s.Activation)
	}
	if s.PoolMean == s.PoolFirst {
		return s, errors.New("only mean or CLS pooling can run locally")
	}
	for _, n := range []int{s.Hidden, s.Intermediate, s.Heads, s.Layers, s.Positions, s.Segments, s.Vocab, s.MaxTokens} {
		if n < 1 || n > maxSize {
			return s, fmt.Errorf("a size in %s or %s is missing or out of range", ConfigFile, SentenceFile)
		}
	}
	if s.Hidden%s.Heads != 0 || s.MaxTokens > s.Positions {
		return s, fmt.Errorf("the sizes in %s and %s do not fit together", ConfigFile, SentenceFile)
	}
	return s, nil
}

// Load opens the model saved in dir.
func Load(dir string) (*Model, error) {
	s, err := readSettings(dir)
	if err != nil {
		return nil, err
	}
	vocab, err := safefile.ReadText(filepath.Join(dir, VocabFile))
	if err != nil {
		return nil, err
	}
	if strings.Count(strings.TrimRight(vocab, "\r\n"), "\n") >= s.Vocab {
		return nil, fmt.Errorf("%s has more than the %d tokens of %s", VocabFile, s.Vocab, ConfigFile)
	}
	m := &Model{settings: s}
	if m.tokenizer, err = newTokenizer(strings.TrimRight(vocab, "\r\n"), s.Uncased); err != nil {
		return nil, err
	}
	file, err := os.Open(filepath.Join(dir, WeightsFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if m.mapped, err = mmap.Map(file, mmap.RDONLY, 0); err != nil {
		return nil, fmt.Errorf("%s: %w", WeightsFile, err)
	}
	if err := m.bindWeights(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", WeightsFile, err), m.Close())
	}
	return m, nil
}

// Close releases the weights. The model must not be in use.
func (m *Model) Close() error { return m.mapped.Unmap() }

func (m *Model) bindWeights() error {
	t, err := parseTensors(m.mapped)
	if err != nil {
		return err
	}
	h := m.Hidden
	newDense := func(name string, out, in int) dense {
		return dense{t.get(name+".weight", out, in), t.get(name+".bias", out), in}
	}
	newNorm := func(name string) layerNorm {
		return layerNorm{t.get(name+".LayerNorm.weight", h), t.get(name+".LayerNorm.bias", h), m.Epsilon}
	}
	m.words = t.get("embeddings.word_embeddings.weight", m.Vocab, h)
	m.positions = t.get("embeddings.position_embeddings.weight", m.Positions, h)
	m.segments = t.get("embeddings.token_type_embeddings.weight", m.Segments, h)
	m.norm = newNorm("embeddings")
	for i := 0; i < m.Layers && t.err == nil; i++ {
		p := fmt.Sprintf("encoder.layer.%d.", i)
		m.layers = append(m.layers, layer{
			query:       newDense(p+"attention.self.query", h, h),
			key:         newDense(p+"attention.self.key", h, h),
			value:       newDense(p+"attention.self.value", h, h),
			merge:       newDense(p+"attention.output.dense", h, h),
			mergeNorm:   newNorm(p + "attention.output"),
			expand:      newDense(p+"intermediate.dense", m.Intermediate, h),
			project:     newDense(p+"output.dense", h, m.Intermediate),
			projectNorm: newNorm(p + "output"),
		})
	}
	return t.err
}
