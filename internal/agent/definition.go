package agent

import (
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxDefinition is the size of the largest agent file, in bytes.
const MaxDefinition = 1 << 20

// A Definition is an agent file: Markdown, with optional YAML front matter.
type Definition struct {
	Name  string `json:"name"`
	Model string `json:"model,omitempty"`
	// Tools holds patterns of the tools on offer. Nil offers all.
	Tools    []string `json:"tools"`
	MaxSteps int      `json:"max_steps"`
	// Recall says whether memories that match each prompt are put before it.
	Recall       bool   `json:"recall"`
	Instructions string `json:"instructions"`
	// Reviewed is set if the instructions are known to be the person's.
	Reviewed bool `json:"reviewed"`
}

// Assistant is the agent of a chat with no agent file.
func Assistant() Definition {
	return Definition{
		Name: "assistant", MaxSteps: DefaultMaxSteps, Recall: true, Reviewed: true,
		Instructions: "You are a helpful assistant with a lasting memory.",
	}
}

// unspaced makes max_steps, max-steps and maxSteps one key, so that no spelling lifts a limit.
var unspaced = strings.NewReplacer("_", "", "-", "")

// Parse reads an agent file. It ignores keys that are for other programs.
func Parse(text string) (Definition, error) {
	if len(text) > MaxDefinition {
		return Definition{}, fmt.Errorf("an agent file may have at most %d bytes", MaxDefinition)
	}
	head, body, err := splitFrontMatter(strings.ReplaceAll(text, "\r\n", "\n"))
	if err != nil {
		return Definition{}, err
	}
	var keys map[string]yaml.Node
	if err := yaml.NewDecoder(strings.NewReader(head)).Decode(&keys); err != nil && !errors.Is(err, io.EOF) {
		return Definition{}, fmt.Errorf("front matter: %w", err)
	}
	d := Definition{MaxSteps: DefaultMaxSteps, Recall: true, Instructions: strings.TrimSpace(body)}
	for key, node := range keys {
		switch unspaced.Replace(strings.ToLower(key)) {
		case "name":
			err = node.Decode(&d.Name)
		case "model":
			err = node.Decode(&d.Model)
		case "maxsteps":
			if err = node.Decode(&d.MaxSteps); err == nil && d.MaxSteps < 1 {
				err = errors.New("must be at least 1")
			}
		case "recall":
			err = node.Decode(&d.Recall)
		case "tools":
			d.Tools, err = toolPatterns(node)
		case "disallowedtools":
			err = errors.New("is not supported: list what is allowed under tools")
		}
		if err != nil {
			return Definition{}, fmt.Errorf("front matter: %s: %w", key, err)
		}
	}
	if d.Instructions == "" {
		return Definition{}, errors.New("the file has no instructions")
	}
	return d, nil
}

func splitFrontMatter(text string) (head, body string, err error) {
	isRule := func(line string) bool { return strings.TrimRight(line, " \t\n") == "---" }
	lines := slices.Collect(strings.Lines(strings.TrimSpace(text)))
	if len(lines) == 0 || !isRule(lines[0]) {
		return "", text, nil
	}
	end := 1 + slices.IndexFunc(lines[1:], isRule)
	if end == 0 {
		return "", "", errors.New("the front matter has no closing ---")
	}
	// The opening rule stays, as YAML allows, so that errors give the file's line numbers.
	return strings.Join(lines[:end], ""), strings.Join(lines[end+1:], ""), nil
}

// toolPatterns takes a list, or one string with commas.
func toolPatterns(node yaml.Node) ([]string, error) {
	items := []string{node.Value}
	if node.Kind != yaml.ScalarNode {
		if err := node.Decode(&items); err != nil {
			return nil, err
		}
	}
	patterns := []string{}
	for pattern := range strings.SplitSeq(strings.Join(items, ","), ",") {
		if _, err := path.Match(pattern, ""); err != nil {
			return nil, fmt.Errorf("%q: %w", pattern, err)
		}
		if pattern = strings.TrimSpace(pattern); pattern != "" {
			patterns = append(patterns, pattern)
		}
	}
	return patterns, nil
}

// Offers reports whether the agent may use the tool.
func (d Definition) Offers(tool string) bool {
	return d.Tools == nil || slices.ContainsFunc(d.Tools, func(pattern string) bool {
		matched, _ := path.Match(pattern, tool) // Parse has checked the pattern
		return matched
	})
}
