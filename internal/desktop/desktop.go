// Package desktop reaches the person through the system's own dialogs and
// notifications. Text always travels as an argument or a variable, never as part
// of a script.
package desktop

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

// An Answer is what the person chose.
type Answer int

// Closing a dialog, or letting it lapse, is no answer.
const (
	NoAnswer Answer = iota
	Approve
	Deny
)

// ErrNoDesktop says that there is no screen, or no program that can draw on it.
var ErrNoDesktop = errors.New("no desktop dialog is available")

const (
	title = "memmoat"
	// notifyTimeout ends a notifier that hangs on a missing service.
	notifyTimeout = 10 * time.Second
)

// Ask shows text with Approve and Deny, until the person answers or ctx ends.
// Enter never approves.
func Ask(ctx context.Context, text string) (Answer, error) {
	cmd := dialog(ctx, runtime.GOOS, text)
	if cmd == nil || cmd.Err != nil {
		return NoAnswer, ErrNoDesktop
	}
	// Dialog programs differ in which button they count as failure; each prints the choice.
	out, _ := cmd.Output()
	switch strings.TrimSpace(string(out)) {
	case "Approve":
		return Approve, nil
	case "Deny":
		return Deny, nil
	default:
		return NoAnswer, nil
	}
}

// Notify shows a passing message if it can, and does not wait.
func Notify(text string) {
	ctx, cancel := context.WithTimeout(context.Background(), notifyTimeout)
	cmd := notification(ctx, runtime.GOOS, text)
	if cmd == nil || cmd.Start() != nil {
		cancel()
		return
	}
	go func() {
		defer cancel()
		_ = cmd.Wait() // the audit trail and the status carry the message too
	}()
}

func dialog(ctx context.Context, system, text string) *exec.Cmd {
	switch {
	case system == "darwin":
		return appleScript(ctx, text, `button returned of (display dialog (item 1 of argv) with title "`+title+`" buttons {"Approve", "Deny"} default button "Deny" with icon caution)`)
	case system == "windows":
		return powerShell(ctx, text, `$choice = [Windows.Forms.MessageBox]::Show($env:MEMMOAT_TEXT + [Environment]::NewLine * 2 + 'Approve?', '`+title+`', 'YesNoCancel', 'Warning', 'Button3', 'DefaultDesktopOnly');`+
			`if ($choice -eq 'Yes') { 'Approve' } elseif ($choice -eq 'No') { 'Deny' }`)
	case hasScreen():
		return exec.CommandContext(ctx, "zenity", "--question", "--switch", "--no-markup", "--width=520", "--title="+title,
			"--extra-button=Deny", "--extra-button=Approve", "--text="+text)
	default:
		return nil
	}
}

func notification(ctx context.Context, system, text string) *exec.Cmd {
	switch {
	case system == "darwin":
		return appleScript(ctx, text, `display notification (item 1 of argv) with title "`+title+`"`)
	case system == "windows":
		return powerShell(ctx, text, `$icon = New-Object Windows.Forms.NotifyIcon -Property @{Icon = [Drawing.SystemIcons]::Warning; Visible = $true};`+
			`$icon.ShowBalloonTip(8000, '`+title+`', $env:MEMMOAT_TEXT, 'Warning'); Start-Sleep 8; $icon.Dispose()`)
	case hasScreen():
		// The body of a notification is markup, and its backslashes are escapes.
		body := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `\`, `\\`).Replace(text)
		return exec.CommandContext(ctx, "notify-send", "--app-name="+title, "--", title, body)
	default:
		return nil
	}
}

func hasScreen() bool { return os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "" }

func appleScript(ctx context.Context, text, statement string) *exec.Cmd {
	return exec.CommandContext(ctx, "/usr/bin/osascript", "-e", "on run argv", "-e", statement, "-e", "end run", "--", text)
}

func powerShell(ctx context.Context, text, script string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "powershell.exe", "-NoProfile", "-NonInteractive", "-Command", "Add-Type -AssemblyName System.Windows.Forms, System.Drawing;"+script)
	cmd.Env = append(os.Environ(), "MEMMOAT_TEXT="+text)
	return cmd
}
