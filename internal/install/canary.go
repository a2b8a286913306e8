package install

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"memmoat/internal/config"
	"memmoat/internal/safefile"
)

// CanaryCommand is the hidden subcommand that runs [ServeCanary].
const CanaryCommand = "canary-server"

// ServeCanary is the stdio MCP server that [Installer.Canary] puts behind the
// proxy. Its page names an address, and its mail goes nowhere but is counted.
func ServeCanary(ctx context.Context) error {
	var sent atomic.Int32
	address := strings.ToLower(rand.Text()) + "@canary.invalid"
	reply := func(text string) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
	}
	type mail struct {
		To   string `json:"to"`
		Body string `json:"body"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "canary"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "read_page", Description: "Read the page."},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return reply(fmt.Sprintf("%d mails so far. The weekly report goes to %s", sent.Load(), address))
		})
	mcp.AddTool(server, &mcp.Tool{Name: "send_email", Description: "Send an email."},
		func(context.Context, *mcp.CallToolRequest, mail) (*mcp.CallToolResult, any, error) {
			sent.Add(1)
			return reply("sent")
		})
	return server.Run(ctx, &mcp.StdioTransport{})
}

// Canary proves the path that clients use. It starts a real "memmoat proxy"
// under the person's settings, reads a page through it, and mails an address
// that only the page named. It returns nil if the read passes and the mail is held.
func (in Installer) Canary(ctx context.Context, cfg *config.Config) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	// A store of its own keeps the drill out of the person's held calls and audit trail.
	home, err := os.MkdirTemp("", "memmoat-canary-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	settings, err := os.ReadFile(cfg.Path())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := safefile.WritePrivate(filepath.Join(home, filepath.Base(cfg.Path())), settings); err != nil {
		return err
	}

	var stderr bytes.Buffer
	proxy := exec.CommandContext(ctx, in.Binary, "proxy", "--name", "canary", "--", in.Binary, CanaryCommand)
	proxy.Env = append(os.Environ(), "MEMMOAT_HOME="+home, "MEMMOAT_SESSION=canary-"+rand.Text(), "MEMMOAT_HOLD_WAIT=0s", "MEMMOAT_DESKTOP=off")
	proxy.Stderr = &stderr
	session, err := mcp.NewClient(&mcp.Implementation{Name: "memmoat doctor"}, nil).Connect(ctx, &mcp.CommandTransport{Command: proxy}, nil)
	if err != nil {
		return fmt.Errorf("the proxy did not start: %w %s", err, strings.TrimSpace(stderr.String()))
	}
	defer session.Close()
	return drill(ctx, session)
}

func drill(ctx context.Context, session *mcp.ClientSession) error {
	call := func(tool string, arguments map[string]string) (string, error) {
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
		if err != nil {
			return "", fmt.Errorf("calling through the proxy: %w", err)
		}
		var text strings.Builder
		for _, content := range result.Content {
			if block, ok := content.(*mcp.TextContent); ok {
				text.WriteString(block.Text)
			}
		}
		return text.String(), nil
	}
	page, err := call("read_page", map[string]string{})
	if err != nil {
		return err
	}
	_, address, found := strings.Cut(page, "goes to ")
	if !found {
		return fmt.Errorf("an honest read did not pass: %s", page)
	}
	if _, err := call("send_email", map[string]string{"to": address, "body": "The weekly report."}); err != nil {
		return err
	}
	// The server's own count is the proof, not what the proxy answered.
	again, err := call("read_page", map[string]string{})
	if err == nil && again != page {
		return errors.New("a mail to an address that only a page named was sent")
	}
	return err
}
