package proc

import "os/exec"

// Detach starts cmd apart from the terminal, to outlive this process.
func Detach(cmd *exec.Cmd) (exited <-chan struct{}, _ error) {
	cmd.SysProcAttr = detached()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		_ = cmd.Wait() // that it ended is all that matters
		close(done)
	}()
	return done, nil
}
