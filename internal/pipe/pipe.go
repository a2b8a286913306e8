// Package pipe reads and writes the pipes of a proxy with as few wake-ups as the system allows.
// A message is small and follows a pause, so waking threads would cost more than moving it.
package pipe
