package memory

import (
	"slices"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/memory/words"
)

// leastTokens is the shortest row, with its label, that is worth showing of a long memory.
const leastTokens = 80

func rowOf(m api.Memory) fence.Row {
	row := fence.Row{ID: m.ID, Trust: string(m.Trust), Origin: m.Provenance.Origin, Time: m.Time, Text: m.Text}
	if m.State != api.Active && m.State != "" {
		row.Text = "(" + string(m.State) + ") " + m.Text
	}
	return row
}

// render fences memories within a budget of tokens. Short ones are shown whole,
// long ones share the rest, and the last are left out if that is too little.
func render(memories []api.Memory, q *words.Query, budget int) string {
	rows := make([]fence.Row, len(memories))
	for i, m := range memories {
		rows[i] = rowOf(m)
	}
	if whole := fence.Memories(rows); fence.Tokens(whole) <= budget {
		return whole
	}
	budget -= fence.Tokens(fence.Memories(nil))
	var costs []int
	for spare := budget; len(costs) < len(rows); {
		cost := rowCost(rows[len(costs)])
		if spare -= min(cost, leastTokens); spare < 0 && len(costs) > 0 {
			break
		}
		costs = append(costs, cost)
	}
	rows = rows[:len(costs)]
	limit := fairShare(costs, budget)
	for i := range rows {
		if costs[i] > limit {
			rows[i] = excerpt(rows[i], q, limit)
		}
	}
	return fence.Memories(rows)
}

func rowCost(row fence.Row) int { return fence.Tokens(row.String() + "\n") }

// fairShare returns the highest limit on each cost under which their sum is within budget.
func fairShare(costs []int, budget int) int {
	for i, cost := range slices.Sorted(slices.Values(costs)) {
		if share := budget / (len(costs) - i); cost > share {
			return share
		}
		budget -= cost
	}
	return slices.Max(append(costs, 0))
}

// excerpt cuts a row down to limit, from the passage that matches q best.
func excerpt(row fence.Row, q *words.Query, limit int) fence.Row {
	text := row.Text
	if start := q.BestPassage(text); fence.Tokens(text[:start]) > limit/2 {
		text = "…" + text[start:]
	}
	for tokens := limit; ; tokens -= max(1, (rowCost(row)-limit)/4) {
		if row.Text = fence.Fit(text, tokens); rowCost(row) <= limit || tokens <= 1 {
			return row
		}
	}
}
