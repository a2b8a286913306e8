package server

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"memmoat/internal/api"
)

// A counter is a family of Prometheus series.
type counter struct {
	name, help string
	labels     [3]string
}

var (
	operationsTotal = &counter{"memmoat_operations_total", "Operations run, over HTTP or MCP.", [3]string{"tenant", "operation", "code"}}
	callsTotal      = &counter{"memmoat_calls_total", "Verdicts on tool calls.", [3]string{"tenant", "decision"}}
	refusalsTotal   = &counter{"memmoat_refusals_total", "Requests refused for their site, token or rate.", [3]string{"tenant", "code"}}
	webhooksTotal   = &counter{"memmoat_webhooks_total", "Webhook events that were delivered, failed or were dropped.", [3]string{"tenant", "outcome"}}
)

// bounds are the upper bounds of the histogram's buckets, in seconds.
var bounds = [...]float64{0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5}

type histogram struct {
	buckets [len(bounds) + 1]int64 // each counts what the one before does not
	sum     float64
}

// metrics holds only labels that memmoat has checked: no stranger can add a series.
type metrics struct {
	mu        sync.Mutex
	counts    map[*counter]map[[3]string]int64
	durations map[string]histogram // by operation
}

func newMetrics() *metrics {
	return &metrics{durations: map[string]histogram{}, counts: map[*counter]map[[3]string]int64{
		operationsTotal: {}, callsTotal: {}, refusalsTotal: {}, webhooksTotal: {},
	}}
}

func (m *metrics) count(c *counter, values ...string) {
	var series [3]string
	copy(series[:], values)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counts[c][series]++
}

func (m *metrics) operation(tenant, name string, code api.Code, took time.Duration) {
	m.count(operationsTotal, tenant, name, cmp.Or(string(code), "ok"))
	bucket, _ := slices.BinarySearch(bounds[:], took.Seconds())
	m.mu.Lock()
	defer m.mu.Unlock()
	h := m.durations[name]
	h.buckets[bucket]++
	h.sum += took.Seconds()
	m.durations[name] = h
}

// text returns the metrics in Prometheus's text format.
func (m *metrics) text() (text []byte) {
	family := func(name, kind, help string) {
		text = fmt.Appendf(text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	family("go_memstats_heap_alloc_bytes", "gauge", "Bytes of heap in use.")
	text = fmt.Appendf(text, "go_memstats_heap_alloc_bytes %d\n", memory.HeapAlloc)
	family("go_goroutines", "gauge", "Goroutines that exist.")
	text = fmt.Appendf(text, "go_goroutines %d\n", runtime.NumGoroutine())

	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range []*counter{operationsTotal, callsTotal, refusalsTotal, webhooksTotal} {
		family(c.name, "counter", c.help)
		for _, series := range slices.SortedFunc(maps.Keys(m.counts[c]), func(a, b [3]string) int { return slices.Compare(a[:], b[:]) }) {
			text = append(text, c.name...)
			for i, separator := 0, "{"; i < len(c.labels) && c.labels[i] != ""; i, separator = i+1, "," {
				text = fmt.Appendf(text, "%s%s=%q", separator, c.labels[i], series[i])
			}
			text = fmt.Appendf(text, "} %d\n", m.counts[c][series])
		}
	}
	const seconds = "memmoat_operation_seconds"
	family(seconds, "histogram", "How long operations took, with the wait for their turn.")
	for _, name := range slices.Sorted(maps.Keys(m.durations)) {
		h, total := m.durations[name], int64(0)
		for i, n := range h.buckets {
			bound := "+Inf"
			if i < len(bounds) {
				bound = fmt.Sprint(bounds[i])
			}
			total += n
			text = fmt.Appendf(text, "%s_bucket{operation=%q,le=%q} %d\n", seconds, name, bound, total)
		}
		text = fmt.Appendf(text, "%s_sum{operation=%q} %g\n%s_count{operation=%q} %d\n", seconds, name, h.sum, seconds, name, total)
	}
	return text
}
