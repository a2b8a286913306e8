//go:build integration

package desktop

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func xdotool(ctx context.Context, script string) string {
	out, _ := exec.CommandContext(ctx, "xdotool", strings.Fields("search --onlyvisible --name ^"+title+"$ "+script)...).Output()
	return string(out) // empty until the window is there
}

func press(key string) func(context.Context) {
	return func(ctx context.Context) { xdotool(ctx, "windowfocus key "+key) }
}

func clickLastButton(ctx context.Context) {
	var window, x, y, width, height int
	geometry := xdotool(ctx, "getwindowgeometry --shell")
	if _, err := fmt.Sscanf(geometry, "WINDOW=%d\nX=%d\nY=%d\nWIDTH=%d\nHEIGHT=%d", &window, &x, &y, &width, &height); err == nil {
		xdotool(ctx, fmt.Sprintf("mousemove %d %d click 1", x+width-40, y+height-20))
	}
}

// This needs a screen with nothing else on it, zenity and xdotool.
func TestTheRealDialog(t *testing.T) {
	for name, test := range map[string]struct {
		act  func(context.Context)
		want Answer
	}{
		"enter": {press("Return"), Deny}, "escape": {press("Escape"), NoAnswer}, "approve": {clickLastButton, Approve},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			stopped := make(chan struct{})
			// Input that comes before the dialog listens is lost, so it is repeated.
			go func() {
				defer close(stopped)
				for ; ctx.Err() == nil; time.Sleep(300 * time.Millisecond) {
					test.act(ctx)
				}
			}()
			answer, err := Ask(ctx, "memmoat held a call to <b>mail</b> & more")
			if err != nil || ctx.Err() != nil || answer != test.want {
				t.Errorf("got %v, %v, %v; want %v", answer, err, ctx.Err(), test.want)
			}
			cancel()
			<-stopped
			// A key that was stopped half-way would repeat, and close the next dialog.
			if err := exec.Command("xdotool", "keyup", "Escape", "Return").Run(); err != nil {
				t.Error(err)
			}
		})
	}
}
