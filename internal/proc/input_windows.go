package proc

import "os"

// PolledInput returns standard input as it is, since a pipe that was inherited cannot be polled.
func PolledInput() (in *os.File, restore func()) { return os.Stdin, func() {} }
