package cli

import (
	"os/exec"
	"runtime"
)

// openBrowser shows an http or https URL in the person's browser.
func openBrowser(url string) error {
	argv := []string{"xdg-open", url}
	switch runtime.GOOS {
	case "darwin":
		argv[0] = "open"
	case "windows":
		argv = []string{"rundll32", "url.dll,FileProtocolHandler", url}
	}
	return exec.Command(argv[0], argv[1:]...).Start() // the browser outlives memmoat
}
