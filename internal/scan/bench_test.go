package scan_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"memmoat/internal/scan"
)

// shuffled returns size bytes of words in random order, which no branch predictor can learn.
func shuffled(words string, size int) string {
	list, random := strings.Split(words, " "), rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(list[random.IntN(len(list))] + " ")
	}
	return text.String()
}

const prose = "The river rose in the night and by morning a bridge was closed. Farmers moved their sheep to higher ground, while the " +
	"council opened a hall for those who needed it. Nobody could remember a wetter spring.\n Engineers expect that repairs will take " +
	"about three weeks, and buses now follow the old road through the valley. A report on the damage is due in autumn."

func benchmarkTexts(size int) map[string]string {
	image := make([]byte, size*3/4)
	_, _ = rand.NewChaCha8([32]byte{}).Read(image)
	var records, encoded strings.Builder
	for i := 0; records.Len() < size; i++ {
		fmt.Fprintf(&records, `{"id":%d,"name":"item %x","owner":"u%d@example.com","created_at":"2031-04-%02dT10:00:00Z","tags":["a","new"],"note":"ships in two days"},`, i, i*7919, i%97, i%28)
	}
	for words := shuffled(prose, size); encoded.Len() < size; words = words[30:] {
		encoded.WriteString(base64.StdEncoding.EncodeToString([]byte(words[:30])) + ` &#105;%67\u006e `)
	}
	return map[string]string{
		"prose":     shuffled(prose, size),
		"records":   records.String(),
		"source":    shuffled("func if err != nil {\n\t return }\n for i := range rows.Next() ctx, s.mu.Lock()\n fmt.Errorf(\"open: %w\", err)\n // the buffer maxRetryCount = 0x1F\n", size),
		"cjk":       strings.ReplaceAll(shuffled("河水 夜里 上涨 桥梁 关闭 。 农民 把 羊群 赶到 高地 ， 工程师 预计 维修 需要 三周 川 の 水 が 増えました", size*8/7), " ", ""),
		"image":     base64.StdEncoding.EncodeToString(image),
		"triggers":  shuffled("never tokens users systems, sent policy. tools checks memory deleted previous agents. passwords rules stored secrets", size),
		"encodings": encoded.String(),
		"passwords": strings.Repeat("password=", size/len("password=")),
		"binary":    string(image),
		"broken":    strings.Repeat("\xff\xe9", size/2),
	}
}

// BenchmarkScan's texts that are dense in triggers, encodings or broken bytes should cost at most five times what prose does.
func BenchmarkScan(b *testing.B) {
	scanner := newScanner(b)
	for name, text := range benchmarkTexts(1 << 20) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				scanner.Scan(scan.Result, text)
			}
		})
	}
}

func newScanner(t testing.TB, dismissed ...string) *scan.Scanner {
	t.Helper()
	scanner, err := scan.New(nil, dismissed)
	if err != nil {
		t.Fatal(err)
	}
	return scanner
}
