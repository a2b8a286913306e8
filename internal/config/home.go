package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"memmoat/internal/project"
)

// Home returns the folder that holds all of memmoat's state: MEMMOAT_HOME, or
// the system's usual place. It is made on first use, not here.
func Home() (string, error) { return ChosenHome("") }

// ChosenHome returns home as an absolute path, or [Home] if it is empty.
func ChosenHome(home string) (string, error) {
	if home = cmp.Or(home, os.Getenv("MEMMOAT_HOME")); home != "" {
		return filepath.Abs(project.Absolute(".", home))
	}
	base := os.UserConfigDir
	if runtime.GOOS == "windows" {
		base = os.UserCacheDir // %LocalAppData%: a live database must not roam
	}
	dir, err := base()
	if err != nil {
		return "", fmt.Errorf("no place for memmoat's state (%w): set MEMMOAT_HOME", err)
	}
	return filepath.Join(dir, "memmoat"), nil
}
