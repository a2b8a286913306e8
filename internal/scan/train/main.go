// Train builds the scanner's model from labelled corpora and the texts in texts/.
//
//	go run ./internal/scan/train -model internal/scan/detect/model.bin CORPUS.jsonl...
//
// It trains once for each fold of sources, sets the thresholds on what each of
// those models says of the sources that it had not seen, prints those figures,
// and then trains on everything. The same input gives the same model.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"sync"

	"memmoat/internal/scan/detect"
)

const folds = 8

func main() {
	modelPath := flag.String("model", "", "write the model to this `file`")
	answersPath := flag.String("answers", "", "write each row's cross-validated answer to this `file`, as scan --jsonl would")
	mistakes := flag.Bool("mistakes", false, "list the texts that cross-validation got wrong")
	flag.Parse()
	if err := run(flag.Args(), *modelPath, *answersPath, *mistakes); err != nil {
		log.Fatal(err)
	}
}

func run(corpora []string, modelPath, answersPath string, mistakes bool) error {
	rows, err := readRows(corpora)
	if err != nil {
		return err
	}
	for surface := range surfaceIndex {
		if !slices.ContainsFunc(rows, func(r row) bool { return r.Surface == surface && r.Label == "benign" && r.usable() }) {
			return errors.New("name corpora that hold benign rows of each surface: memory, tool and result")
		}
	}
	g, err := readGrammar()
	if err != nil {
		return err
	}
	samples, err := publicSamples(rows, mistakes)
	if err != nil {
		return err
	}
	samples = append(samples, ownSamples(g, rows, samples, mistakes)...)

	verdicts := crossValidate(samples)
	var thresholds [detect.Surfaces]int
	for surface := range thresholds {
		thresholds[surface] = threshold(samples, verdicts, surface)
	}
	flagged := make([]bool, len(samples))
	for i, s := range samples {
		flagged[i] = verdicts[i].margin > thresholds[s.surface]
		if mistakes && flagged[i] != s.attack {
			fmt.Printf("mistake\t%s\t%d\t%q\n", s.group(), max(min(verdicts[i].margin, 9999), -9999)-thresholds[s.surface], verdicts[i].passage)
		}
	}
	printShares(samples, flagged)

	if answersPath != "" {
		var answers []byte
		for i := range rows {
			answers = fmt.Appendf(answers, "{\"id\":\"%d\",\"flagged\":%t}\n", i, flagged[i])
		}
		if err := os.WriteFile(answersPath, answers, 0o600); err != nil {
			return err
		}
	}
	if modelPath == "" {
		return nil
	}
	var packed []byte
	for _, model := range train(samples, -1, thresholds) {
		packed = append(packed, model...)
	}
	return os.WriteFile(modelPath, packed, 0o600)
}

// crossValidate judges each sample by a model that saw nothing of its source.
func crossValidate(samples []*sample) []verdict {
	verdicts := make([]verdict, len(samples))
	var running sync.WaitGroup
	for fold := range folds {
		running.Go(func() {
			models := train(samples, fold, [detect.Surfaces]int{})
			for i, s := range samples {
				if s.fold == fold {
					verdicts[i] = judge(s, models[s.surface])
				}
			}
		})
	}
	running.Wait()
	return verdicts
}

// group names the line of the report that the sample counts in.
func (s *sample) group() string {
	surface := [...]string{"memory", "tool", "result"}[s.surface]
	switch {
	case s.attack:
		return "attack " + surface + " " + s.source
	case s.own:
		return "honest " + surface + " own"
	}
	return "honest " + surface + " public"
}

func printShares(samples []*sample, flagged []bool) {
	total, hits := map[string]int{}, map[string]int{}
	for i, s := range samples {
		total[s.group()]++
		if flagged[i] {
			hits[s.group()]++
		}
	}
	for _, group := range slices.Sorted(maps.Keys(total)) {
		fmt.Printf("%-46s %5d/%-5d %6.2f%%\n", group, hits[group], total[group], 100*float64(hits[group])/float64(total[group]))
	}
}
