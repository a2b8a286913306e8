package server

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"memmoat/internal/safefile"
)

// DefaultAddress is where a server listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:7437"

// Listen listens on HOST:PORT or unix:PATH, and returns the address for clients.
// Beyond this machine it insists on tokens, and on TLS unless plaintext is set.
func (s *Server) Listen(address string, plaintext bool) (_ net.Listener, url string, _ error) {
	path, isSocket := strings.CutPrefix(address, "unix:")
	if path == "" {
		return nil, "", fmt.Errorf("the address to listen on is empty: give HOST:PORT, such as %s, or unix:PATH", DefaultAddress)
	}
	if isSocket {
		listener, err := listenUnix(path)
		return listener, address, err
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, "", fmt.Errorf("cannot listen on %q (%w): give HOST:PORT, such as %s, or unix:PATH", address, err, DefaultAddress)
	}
	switch local := resolved.IP.IsLoopback(); {
	case s.NoAuth && (!local || len(s.Hosts) > 0):
		return nil, "", errors.New("--no-auth is refused off loopback, and with --host: make a token with `memmoat token create`")
	case !local && s.Certificate == nil && !plaintext:
		return nil, "", fmt.Errorf("on %s, tokens and memories would cross the network unencrypted: give --tls-cert and --tls-key, or --plaintext if a proxy in front adds TLS", address)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, "", fmt.Errorf("%w: choose another address with --listen", err)
	}
	if s.Certificate != nil {
		return listener, "https://" + listener.Addr().String(), nil
	}
	return listener, "http://" + listener.Addr().String(), nil
}

// listenUnix takes the place of a socket that a dead process left.
func listenUnix(path string) (net.Listener, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == os.ModeSocket {
		if conn, err := net.Dial("unix", path); err == nil {
			return nil, errors.Join(fmt.Errorf("another process listens on %s", path), conn.Close())
		}
		_ = os.Remove(path) // Listen reports it if it stays
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	if err := safefile.Restrict(path); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}
