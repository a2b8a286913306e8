package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"memmoat/internal/mcp/wire"
)

var (
	errStreamEnded = errors.New("it closed the stream before it answered")
	errNoStream    = errors.New("it offers no event stream")
)

// get opens an event stream, after the last event that was read if any was.
func (l *remote) get(ctx context.Context, lastID string) (io.ReadCloser, error) {
	l.mu.Lock()
	header := l.sessionHeader()
	l.mu.Unlock()
	header.Set("Accept", "text/event-stream")
	if lastID != "" {
		header.Set("Last-Event-ID", lastID)
	}
	response, err := l.do(ctx, http.MethodGet, l.URL, header, nil)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK || !isEventStream(response) {
		return nil, errors.Join(fmt.Errorf("%w: %w", errNoStream, statusError(response)), response.Body.Close())
	}
	return response.Body, nil
}

// stream reads a request's events up to its response, and resumes the stream
// if the server ends it early.
func (x *exchange) stream(ctx context.Context, body io.ReadCloser) error {
	var events wire.EventReader
	for {
		events.Reset(body)
		var err error
		for !x.answered && err == nil {
			var event wire.Event
			if event, err = events.Next(); err == nil {
				deliver(x, event.Data, x.request.ID)
			}
		}
		if x.answered {
			drain(body)
		}
		_ = body.Close()
		switch {
		case x.answered || errors.Is(err, wire.ErrTooLarge):
			return err
		case events.LastID == "" || !pause(ctx, events.Retry):
			return errStreamEnded
		}
		if body, err = x.get(ctx, events.LastID); err != nil {
			return err
		}
	}
}

// drain reads to the end of a finished stream, so its connection is reused.
func drain(body io.ReadCloser) {
	defer time.AfterFunc(grace, func() { _ = body.Close() }).Stop()
	_, _ = io.Copy(io.Discard, body)
}

func pause(ctx context.Context, retry time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(cmp.Or(retry, time.Second)):
		return true
	}
}

// listen keeps open the stream on which a server speaks unasked. It returns
// once the stream is up, so that what the first request sets off is not lost.
func (l *remote) listen() {
	tried := make(chan struct{}, 1)
	go func() {
		for events := new(wire.EventReader); ; {
			body, err := l.get(l.ctx, events.LastID)
			select {
			case tried <- struct{}{}:
			default:
			}
			if err == nil {
				events.Reset(body)
				l.forward(events)
				_ = body.Close()
			}
			if errors.Is(err, errNoStream) || !pause(l.ctx, events.Retry) {
				return
			}
		}
	}()
	select {
	case <-tried:
	case <-time.After(grace / 4): // some servers send no headers before the first event
	}
}

// forward delivers events until their stream ends.
func (l *remote) forward(events *wire.EventReader) {
	for {
		event, err := events.Next()
		if err != nil {
			return
		}
		if event.Name == "" || event.Name == "message" {
			deliver(l.to, event.Data, nil)
		}
	}
}

func (l *remote) legacy() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.postURL != ""
}

// runLegacy opens the one stream of the HTTP+SSE transport, learns from it
// where to post, and sends the request there.
func (x *exchange) runLegacy(ctx context.Context) error {
	body, err := x.get(x.ctx, "")
	if err != nil {
		return err
	}
	events := new(wire.EventReader)
	events.Reset(body)
	deadline := time.AfterFunc(10*time.Second, func() { _ = body.Close() })
	first, _ := events.Next()
	deadline.Stop()
	base, _ := url.Parse(x.URL) // checked by Dial
	target, err := base.Parse(string(first.Data))
	if first.Name != "endpoint" || err != nil || !sameOrigin(base, target) {
		return errors.Join(errors.New("its event stream names no endpoint on its own origin"), body.Close())
	}
	x.mu.Lock()
	x.postURL = target.String()
	x.mu.Unlock()
	go func() {
		defer body.Close()
		x.forward(events)
		x.end(errors.New("its event stream ended"))
	}()
	return x.run(ctx, nil)
}
