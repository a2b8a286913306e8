//go:build integration

package desktop

import (
	"context"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// These need a screen with nothing else on it, zenity and xdotool.
func TestTheRealDialog(t *testing.T) {
	for name, test := range map[string]struct {
		keys string
		want Answer
	}{
		"enter":   {"Return", Deny},
		"escape":  {"Escape", NoAnswer},
		"approve": {"Right Return", Approve},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			go func() {
				script := "search --sync --onlyvisible --name ^" + title + "$ windowfocus --sync sleep 0.5 key " + test.keys
				_ = exec.CommandContext(ctx, "xdotool", strings.Fields(script)...).Run() // a failure shows as no answer in time
			}()
			answer, err := Ask(ctx, "memmoat held a call to <b>mail</b> & more")
			if err != nil || ctx.Err() != nil || answer != test.want {
				t.Errorf("got %v, %v, %v; want %v", answer, err, ctx.Err(), test.want)
			}
		})
	}
}
