package proc

import "os/exec"

// Detach starts cmd apart from the terminal, to outlive this process.
func Detach(cmd *exec.Cmd) (exited <-chan error, _ error) {
	cmd.SysProcAttr = detached()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	return done, nil
}
