package desktop

import (
	"errors"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestTextIsNeverPartOfAScript(t *testing.T) {
	const text = `"; do shell script "x" $(x) 'x'`
	for _, system := range []string{"darwin", "windows"} {
		for _, cmd := range []*exec.Cmd{dialog(t.Context(), system, text), notification(t.Context(), system, text)} {
			inScript := slices.ContainsFunc(cmd.Args, func(arg string) bool { return arg != text && strings.Contains(arg, "do shell") })
			if inScript || !slices.Contains(cmd.Args, text) && !slices.Contains(cmd.Env, "MEMMOAT_TEXT="+text) {
				t.Errorf("%s: %q", system, cmd.Args)
			}
		}
	}
}

func TestWithoutAScreenNobodyIsAsked(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems always have one")
	}
	t.Setenv("DISPLAY", "")
	t.Setenv("WAYLAND_DISPLAY", "")
	if answer, err := Ask(t.Context(), "Approve?"); answer != NoAnswer || !errors.Is(err, ErrNoDesktop) {
		t.Errorf("got %v, %v", answer, err)
	}
}
