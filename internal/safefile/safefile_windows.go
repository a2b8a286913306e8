package safefile

import (
	"fmt"
	"os"

	"golang.org/x/sys/windows"
)

// Restrict makes a file or folder reachable by its owner alone, with a protected
// DACL that a folder's later contents inherit.
func Restrict(path string) error {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return fmt.Errorf("finding the current user: %w", err)
	}
	descriptor, err := windows.SecurityDescriptorFromString("D:P(A;OICI;FA;;;" + user.User.Sid.String() + ")")
	if err != nil {
		return err
	}
	dacl, _, err := descriptor.DACL()
	if err != nil {
		return err
	}
	const protectedDACL = windows.DACL_SECURITY_INFORMATION | windows.PROTECTED_DACL_SECURITY_INFORMATION
	if err := windows.SetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, protectedDACL, nil, nil, dacl, nil); err != nil {
		return fmt.Errorf("making %s owner-only: %w", path, err)
	}
	return nil
}

// syncDir has nothing to do: Windows cannot flush a folder.
func syncDir(string) error { return nil }

func lock(file *os.File) error {
	return windows.LockFileEx(windows.Handle(file.Fd()), windows.LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, new(windows.Overlapped))
}
