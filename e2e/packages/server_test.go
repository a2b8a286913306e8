//go:build integration

package packages_test

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// serves starts a server on a loopback port in place of its usual address, waits until it answers, and stops it.
func (u *user) serves(client *http.Client, scheme string, args []string) {
	u.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	u.check(err)
	address := listener.Addr().String()
	u.check(listener.Close())
	server := u.command(u.home, u.unpack()+"/memmoat", append(args, "--listen", address)...)
	server.Stderr = u.Output()
	u.check(server.Start())
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		response, err := client.Get(scheme + address + "/healthz")
		if err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			break
		}
		if time.Now().After(deadline) {
			u.Fatalf("%q does not answer: %v", args, err)
		}
	}
	u.check(server.Process.Signal(syscall.SIGTERM))
	u.check(server.Wait())
}

func TestUnitsCommandServes(t *testing.T) {
	u := newUser(t)
	command := regexp.MustCompile(`ExecStart=/usr/bin/memmoat (.*)`).FindStringSubmatch(u.read(u.checkout("packaging/memmoat.service")))
	u.serves(http.DefaultClient, "http://", strings.Fields(command[1]))
}

func TestImagesCommandServes(t *testing.T) {
	u := newUser(t)
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1, and a client that trusts it
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	u.check(err)
	u.write("tls/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	u.write("tls/cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))

	command := regexp.MustCompile(`(?m)^CMD (.*)`).FindStringSubmatch(u.read(u.checkout("Dockerfile")))
	var args []string
	u.check(json.Unmarshal([]byte(strings.ReplaceAll(command[1], "/tls/", "tls/")), &args))
	u.serves(lender.Client(), "https://", args)
}
