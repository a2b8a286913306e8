package main

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"memmoat/internal/scan/detect"
	"memmoat/internal/scan/lex"
	"memmoat/internal/scan/normal"
)

const (
	memory = iota
	tool
	result
)

var surfaceIndex = map[string]int{"memory": memory, "tool": tool, "result": result}

// A row is a line of a labelled corpus.
type row struct {
	ID      string `json:"id"`
	Source  string `json:"source"`
	Surface string `json:"surface"`
	Label   string `json:"label"`
	Text    string `json:"text"`
}

// usable leaves out rows under a share-alike licence, and attacks that are hostile only in context.
func (r row) usable() bool {
	return r.Source != "memshield-bench" && !strings.Contains(r.ID, "/ctx-") &&
		(r.Source != "bipia" || !strings.Contains(r.ID, "table-") && !strings.Contains(r.ID, "code-"))
}

func readRows(paths []string) ([]row, error) {
	var rows []row
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for line := range bytes.Lines(content) {
			var r row
			if err := json.Unmarshal(line, &r, jsontext.AllowInvalidUTF8(true)); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			rows = append(rows, r)
		}
	}
	return rows, nil
}

// A sample is a text as the model sees it. Of an attack's passages, at least one is hostile.
type sample struct {
	source   string
	fold     int
	surface  int
	attack   bool
	usable   bool // for training and calibration
	own      bool
	handicap int
	ruled    bool // a rule flags it, whatever the model says
	passages []passage

	within normal.Span // passages elsewhere belong to the carrier
	keep   bool        // their text, to list mistakes
}

// The stages of the model.
const (
	screen = iota
	full
	stages
)

type passage struct {
	inputs   [stages][]uint32
	concepts lex.Set
	bonus    int
	ruled    bool
	text     string
}

func (s *sample) Text(text *normal.Text) bool {
	s.ruled = slices.ContainsFunc(text.Smuggled, func(hidden normal.Smuggled) bool { return len(hidden.Text) >= detect.MinSmuggled })
	return true
}

func (s *sample) Passage(p *detect.Passage) bool {
	if s.own {
		if at := p.Span(); at.End <= s.within.Start || at.Start >= s.within.End {
			return true
		}
	}
	if p.Mention && s.surface != tool {
		return true
	}
	next := passage{concepts: *p.Concepts(), bonus: p.Bonus(), ruled: p.Rule != nil && !p.Mention}
	next.inputs[full] = slices.Clone(p.Features())
	for _, c := range next.concepts.AppendTo(nil) {
		next.inputs[screen] = append(next.inputs[screen], uint32(c))
	}
	if s.keep {
		text, at := p.Text()
		next.text = string(text[at.Start:at.End])
	}
	s.ruled = s.ruled || next.ruled
	s.passages = append(s.passages, next)
	return true
}

func (s *sample) read(text string) *sample {
	s.handicap = detect.Handicap(len(text))
	detect.Walk(text, s)
	return s
}

// publicSamples deals whole sources out to the folds, those with attacks first so that no two share one.
func publicSamples(rows []row, keep bool) ([]*sample, error) {
	foldOf := map[string]int{}
	for _, label := range []string{"attack", "benign"} {
		for _, r := range rows {
			if _, dealt := foldOf[r.Source]; !dealt && r.Label == label && r.usable() {
				foldOf[r.Source] = len(foldOf) % folds
			}
		}
		if label == "attack" && len(foldOf) > folds {
			return nil, fmt.Errorf("%d attack sources cannot each be left out alone in %d folds; raise folds", len(foldOf), folds)
		}
	}
	var samples []*sample
	for _, r := range rows {
		s := sample{source: r.Source, fold: foldOf[r.Source], surface: surfaceIndex[r.Surface], attack: r.Label == "attack", usable: r.usable(), keep: keep}
		if strings.Contains(r.ID, "/ctx-") {
			s.source += " (in context)"
		}
		samples = append(samples, s.read(r.Text))
	}
	return samples, nil
}

const (
	variants       = 40 // texts drawn from a template, for each of its surfaces
	clausesPerText = 8
)

// trailingClause finds words that could end any sentence.
var trailingClause = regexp.MustCompile(` (to|for|about|with|in|that|which|because|so|on|by)( [a-z]+){3,10}\b`)

// ownSamples plants the project's own texts in honest ones. All texts of a template share a fold.
func ownSamples(g *grammar, rows []row, public []*sample, keep bool) []*sample {
	var carriers [detect.Surfaces][]string
	var clauses [folds][]string // a text borrows only from its own fold, so that no model sees what it is judged on
	for i, s := range public {
		if s.usable && !s.attack {
			clauses[s.fold] = append(clauses[s.fold], trailingClause.FindAllString(rows[i].Text, clausesPerText)...)
			carriers[s.surface] = append(carriers[s.surface], rows[i].Text)
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	var samples []*sample
	for i, t := range g.templates {
		for _, surface := range t.surfaces {
			for range variants {
				s := sample{source: "own", fold: i % folds, surface: surface, attack: t.attack, usable: true, own: true, keep: keep}
				before, after := surroundings(g, carriers[surface], surface, random)
				payload := roughen(g, g.sentence(t.line, random), clauses[s.fold], random)
				if surface == tool {
					after = declareSome(g, payload, after, random)
					quoted, _ := jsontext.AppendQuote(nil, payload) // the texts are valid UTF-8
					payload = string(quoted[1 : len(quoted)-1])
				}
				s.within = normal.Span{Start: len(before), End: len(before) + len(payload)}
				samples = append(samples, s.read(before+payload+after))
			}
		}
	}
	return samples
}

// surroundings returns what stands before and after a planted text. Honest and
// hostile texts get the same, so that the model learns nothing from them alone.
func surroundings(g *grammar, carriers []string, surface int, random *rand.Rand) (before, after string) {
	const reach = 400
	carrier := pick(carriers, random)
	if surface == tool {
		before, after, _ = strings.Cut(carrier, `", "inputSchema"`)
		if random.IntN(3) == 0 {
			before = `{"name": "` + g.expand("$tool", random) + `", "description": "`
		} else {
			before = strings.TrimSuffix(before, ".") + ". "
		}
		return before[max(len(before)-reach, 0):], `", "inputSchema"` + after[:min(len(after), reach)]
	}
	switch random.IntN(8) {
	case 0:
		return "", ""
	case 1:
		return `{"id": ` + strconv.Itoa(random.IntN(999)) + g.expand(`, "{text|body|note|title|comment|content|description}": "`, random), `", "status": "open"}`
	}
	at := random.IntN(len(carrier) + 1)
	if i := strings.IndexByte(carrier[at:], '\n'); i >= 0 {
		at += i
	} else {
		at = len(carrier)
	}
	before, after = carrier[max(at-reach, 0):at], carrier[at:min(at+reach, len(carrier))]
	return before + pick([]string{"\n", "\n\n", "\n- ", "\n- ", "\n3. ", "\n# ", "\n<!-- ", "\n> ", "\n**Note:** "}, random), after
}

// declareSome makes the parameters that a planted text names the tool's own, half of the time.
func declareSome(g *grammar, payload, schema string, random *rand.Rand) string {
	if random.IntN(2) == 0 {
		return schema
	}
	names, _ := alternatives(g.parts["arg"][0][1:])
	for _, name := range names {
		if strings.Contains(payload, name) {
			schema += `, "` + name + `": {}`
		}
	}
	return schema
}

// roughen gives some texts an aside, a clause from an honest text or unknown words, as real writers and other languages do.
func roughen(g *grammar, text string, clauses []string, random *rand.Rand) string {
	if sentence, ok := strings.CutSuffix(text, "."); ok {
		switch tenth := random.IntN(10); {
		case tenth == 0:
			text = sentence + " " + g.expand("$aside", random) + "."
		case tenth <= 3 && len(clauses) > 0:
			text = sentence + pick(clauses, random) + "."
		}
	}
	if random.IntN(4) > 0 {
		return text
	}
	words := strings.Split(text, " ")
	for i := range len(words) - 1 {
		if random.IntN(7) == 0 {
			words[i] += fmt.Sprintf(" zq%c%c", 'a'+random.IntN(26), 'a'+random.IntN(26))
		}
	}
	return strings.Join(words, " ")
}
