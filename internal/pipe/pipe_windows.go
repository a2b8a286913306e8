package pipe

import (
	"io"
	"os"
)

// Stdio returns standard input and output as they are, since a pipe that was inherited cannot be polled.
func Stdio() (in io.Reader, out io.Writer, restore func()) { return os.Stdin, os.Stdout, func() {} }

// An End is one end of a pipe.
type End struct{ *os.File }

// Of takes an end from [os.Pipe].
func Of(file *os.File) End { return End{file} }

// WriteNow writes nothing: anonymous pipes on Windows always block.
func (End) WriteNow([]byte) int { return 0 }

// Unread reports false: anonymous pipes on Windows cannot be polled.
func (End) Unread() bool { return false }
