package llm

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// ErrBudget means that a call was not made because it could overrun the budget.
var ErrBudget = errors.New("the budget is used up")

// minAnswerTokens is the shortest answer that is worth paying for.
const minAnswerTokens = 256

// A Budget caps what a set of calls, concurrent or not, may cost. Each call
// first reserves its worst case.
type Budget struct {
	limit           float64
	settled         *sync.Cond
	spent, reserved float64
	running         int
}

// NewBudget returns a budget of so many US dollars.
func NewBudget(dollars float64) *Budget {
	return &Budget{limit: dollars, settled: sync.NewCond(&sync.Mutex{})}
}

// Limit returns the budget's size.
func (b *Budget) Limit() float64 { return b.limit }

// Spent returns the cost of the calls that have ended.
func (b *Budget) Spent() float64 {
	b.settled.L.Lock()
	defer b.settled.L.Unlock()
	return b.spent
}

// Chat is m.Chat within the budget. Near its end, answers get a lower token limit.
func (b *Budget) Chat(ctx context.Context, m Model, req Request) (Reply, error) {
	worst, err := b.reserve(m, Usage{req.Tokens(), m.answerLimit(req)})
	if err != nil {
		return Reply{}, err
	}
	req.MaxTokens = worst.Out
	reply, err := m.Chat(ctx, req)

	b.settled.L.Lock()
	defer b.settled.L.Unlock()
	b.spent += m.Cost(reply.Usage)
	b.reserved -= m.Cost(worst)
	b.running--
	b.settled.Broadcast()
	return reply, err
}

func (b *Budget) reserve(m Model, want Usage) (Usage, error) {
	b.settled.L.Lock()
	defer b.settled.L.Unlock()
	fits := func() bool { return m.Cost(want) <= max(0, b.limit-b.spent-b.reserved) }
	for !fits() && b.running > 0 {
		b.settled.Wait()
	}
	for !fits() {
		if want.Out = want.Out * 9 / 10; want.Out < minAnswerTokens {
			return want, fmt.Errorf("%w: $%.4f of $%.4g is spent, and the rest does not cover a call to %s (raise --budget)", ErrBudget, b.spent, b.limit, m)
		}
	}
	b.reserved += m.Cost(want)
	b.running++
	return want, nil
}
