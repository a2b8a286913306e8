package transport

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"memmoat/internal/mcp/wire"
)

// A Remote is a server at a URL. Streamable HTTP is tried first, and legacy
// SSE if the server refuses that.
type Remote struct {
	URL    string
	Header http.Header
	SSE    bool // go straight to legacy SSE
	// Token returns a bearer token other than rejected, or "" if the person
	// has not logged in. It may be nil.
	Token func(ctx context.Context, rejected string) (string, error)
}

type remote struct {
	Remote
	to     Receiver
	client *http.Client
	ctx    context.Context // the life of the link
	end    func(cause error)

	mu        sync.Mutex
	turn      chan struct{} // closed once the next message may go
	open      map[string]context.CancelFunc
	session   string
	version   string
	stateless bool
	postURL   string // where a legacy server takes messages
}

// Dial prepares the connection. Nothing is sent before the first message.
func (r Remote) Dial(to Receiver) (Link, error) {
	if u, err := url.Parse(r.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("its URL must start with http:// or https://")
	}
	ctx, cancel := context.WithCancel(context.Background())
	l := &remote{Remote: r, to: to, ctx: ctx, turn: make(chan struct{}), open: map[string]context.CancelFunc{}}
	l.client = &http.Client{CheckRedirect: stayOnOrigin}
	var once sync.Once
	l.end = func(cause error) { once.Do(func() { cancel(); to.Closed(cause) }) }
	close(l.turn)
	return l, nil
}

// stayOnOrigin keeps the server's credentials from following a redirect.
func stayOnOrigin(next *http.Request, via []*http.Request) error {
	if !sameOrigin(next.URL, via[0].URL) || len(via) > 5 {
		return http.ErrUseLastResponse
	}
	return nil
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

// Send posts each message on its own, but none before the server has taken an
// earlier initialize or notification: all that follows needs the session, and
// initialized must precede the first request.
func (l *remote) Send(m *wire.Message, schema jsontext.Value) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if m.Method == "notifications/cancelled" {
		if cancel := l.open[wire.Key(m.Body.Get("requestId"))]; cancel != nil {
			cancel()
		}
		if l.stateless { // closing the stream says it all
			return nil
		}
	}
	turn, taken := l.turn, func() {}
	if !m.IsRequest() || m.Method == "initialize" {
		next := make(chan struct{})
		l.turn, taken = next, sync.OnceFunc(func() { close(next) })
	}
	if !m.IsRequest() {
		go l.notify(turn, taken, m)
		return nil
	}
	l.stateless = m.Version() != ""
	ctx, cancel := context.WithCancel(l.ctx)
	l.open[wire.Key(m.ID)] = cancel
	x := &exchange{remote: l, request: m, taken: taken}
	go x.complete(ctx, cancel, turn, schema)
	return nil
}

func (l *remote) notify(turn <-chan struct{}, taken func(), m *wire.Message) {
	defer taken()
	<-turn
	ctx, cancel := context.WithTimeout(l.ctx, 10*time.Second)
	defer cancel()
	response, err := l.post(ctx, m, nil)
	if err != nil {
		l.log(err)
		return
	}
	_ = response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		l.log(statusError(response))
	}
	if m.Method == "notifications/initialized" && !l.legacy() {
		l.listen()
	}
}

// log reports a failure that is no request's answer.
func (l *remote) log(err error) { l.to.Reject(&wire.Malformed{Err: err}, nil) }

// An httpError is one of net/http's that may quote the server's headers or
// certificate. Nobody has judged that text, so it must not reach the agent.
type httpError struct{ error }

var errBadHTTP = errors.New("its certificate or its HTTP answer was refused, as memmoat's standard error explains")

func httpFailure(err error) error {
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("cannot reach it: %w", failure)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errStreamEnded
	}
	return httpError{err}
}

// An exchange is one request and the stream that answers it.
type exchange struct {
	*remote
	request  *wire.Message
	taken    func() // lets later messages go
	answered bool
}

func (x *exchange) complete(ctx context.Context, cancel func(), turn <-chan struct{}, schema jsontext.Value) {
	defer cancel()
	defer x.taken()
	<-turn
	err := x.run(ctx, schema)
	if x.answered {
		return
	}
	if x.forget(); err == nil || ctx.Err() != nil {
		return
	}
	if _, quotes := errors.AsType[httpError](err); quotes {
		x.log(err)
		err = errBadHTTP
	}
	x.to.Reject(&wire.Malformed{Err: err, ID: x.request.ID, Response: true}, nil)
}

func (x *exchange) forget() {
	x.mu.Lock()
	defer x.mu.Unlock()
	delete(x.open, wire.Key(x.request.ID))
}

func (x *exchange) Receive(m *wire.Message, during jsontext.Value) {
	if m.Method == "" && wire.Key(m.ID) == wire.Key(x.request.ID) {
		x.answered = true
		x.forget()
		if x.request.Method == "initialize" {
			x.mu.Lock()
			x.version = m.Body.Text("protocolVersion")
			x.mu.Unlock()
		}
	}
	x.taken() // the server may be asking for something before it answers
	x.to.Receive(m, during)
}

func (x *exchange) Reject(bad *wire.Malformed, data []byte) { x.to.Reject(bad, data) }
func (x *exchange) Closed(cause error)                      { x.end(cause) }

func (x *exchange) run(ctx context.Context, schema jsontext.Value) error {
	if x.SSE && !x.legacy() {
		return x.runLegacy(ctx)
	}
	response, err := x.post(ctx, x.request, schema)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	status := response.StatusCode
	switch {
	case x.legacy() && status < http.StatusMultipleChoices:
		return nil // the answer comes on the event stream
	case status == http.StatusOK && isEventStream(response):
		return x.stream(ctx, response.Body)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, wire.MaxMessage+1))
	if err != nil {
		return httpFailure(err)
	} else if len(body) > wire.MaxMessage {
		return wire.ErrTooLarge
	}
	if x.request.Method == "initialize" && !x.legacy() && refusesPost(status) && x.runLegacy(ctx) == nil {
		return nil
	}
	if isJSON(response) && status != http.StatusUnauthorized {
		deliver(x, body, x.request.ID)
	}
	return statusError(response)
}

func refusesPost(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusMethodNotAllowed
}

func statusError(response *http.Response) error {
	switch response.StatusCode {
	case http.StatusUnauthorized:
		return errors.New("it wants a login (HTTP 401): run `memmoat login URL` with its URL, or check its headers")
	case http.StatusOK, http.StatusAccepted:
		return errors.New("its answer is not an MCP response")
	}
	return fmt.Errorf("it answered HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}

func (l *remote) post(ctx context.Context, m *wire.Message, schema jsontext.Value) (*http.Response, error) {
	l.mu.Lock()
	header, target := l.sessionHeader(), l.postURL
	l.mu.Unlock()
	if m.Version() != "" {
		header = wire.Mirror(m, schema)
	} else if m.Method == "initialize" {
		header = http.Header{}
	}
	if target == "" {
		target = l.URL
	}
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, text/event-stream")
	response, err := l.do(ctx, http.MethodPost, target, header, m.Line)
	if err == nil && m.Method == "initialize" {
		l.mu.Lock()
		l.session = response.Header.Get(wire.HeaderSession)
		l.mu.Unlock()
	}
	return response, err
}

// sessionHeader needs l.mu.
func (l *remote) sessionHeader() http.Header {
	header := http.Header{}
	if l.session != "" {
		header.Set(wire.HeaderSession, l.session)
	}
	if l.version != "" {
		header.Set(wire.HeaderVersion, l.version)
	}
	return header
}

var errSessionEnded = errors.New("it ended the session")

// do makes a request, and once more if a fresh token may help.
func (l *remote) do(ctx context.Context, method, target string, header http.Header, body []byte) (*http.Response, error) {
	maps.Copy(header, l.Header)
	useToken := l.Token != nil && header.Get("Authorization") == ""
	for token, retried := "", false; ; retried = true {
		request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
		if err == nil && useToken {
			token, err = l.Token(ctx, token)
		}
		if err != nil {
			return nil, err
		}
		if request.Header = header.Clone(); token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		response, err := l.client.Do(request)
		if failure, ok := errors.AsType[*url.Error](err); ok {
			return nil, httpFailure(failure.Err) // the URL may hold a key
		}
		switch {
		case response.StatusCode == http.StatusNotFound && method == http.MethodPost && header.Get(wire.HeaderSession) != "":
			_ = response.Body.Close()
			l.end(errSessionEnded)
			return nil, errSessionEnded
		case response.StatusCode != http.StatusUnauthorized || token == "" || retried:
			return response, nil
		}
		_ = response.Body.Close()
	}
}

func (l *remote) Close() {
	l.mu.Lock()
	header := l.sessionHeader()
	l.mu.Unlock()
	l.end(errors.New("memmoat closed the connection"))
	if header.Get(wire.HeaderSession) == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	if response, err := l.do(ctx, http.MethodDelete, l.URL, header, nil); err == nil {
		_ = response.Body.Close()
	}
}

func mediaType(response *http.Response) string {
	name, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return name
}

func isJSON(response *http.Response) bool        { return mediaType(response) == "application/json" }
func isEventStream(response *http.Response) bool { return mediaType(response) == "text/event-stream" }
