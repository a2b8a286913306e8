package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"memmoat/internal/fence"
	"memmoat/internal/mcp/wire"
	"memmoat/internal/secret"
)

const (
	maxAttempts   = 4
	firstBackoff  = 500 * time.Millisecond
	maxRetryAfter = 2 * time.Minute
	maxResponse   = 64 << 20
	maxErrorText  = 400
)

// lenient lets a broken character through as U+FFFD rather than fail a whole turn.
var lenient = jsontext.AllowInvalidUTF8(true)

// A transient error may pass if the request is sent again, after wait if that is set.
type transient struct {
	error
	wait time.Duration
}

// events passes each event of a response to handle.
type events func(handle func(data []byte) error) error

// post sends body and lets read consume the response. Its errors name the
// model, are one safe line, and never hold the key.
func (m Model) post(ctx context.Context, path string, body object, read func(events) error) error {
	payload, err := json.Marshal(body, json.Deterministic(true), lenient)
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		err := m.attempt(ctx, path, payload, read)
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		retry, ok := errors.AsType[transient](err)
		if !ok || attempt == maxAttempts {
			return m.explain(err)
		}
		if retry.wait > maxRetryAfter {
			return m.explain(fmt.Errorf("try again in %v: %w", retry.wait.Round(time.Second), err))
		}
		backoff := firstBackoff << (attempt - 1)
		select {
		case <-time.After(cmp.Or(retry.wait, backoff/2+rand.N(backoff/2))): //nolint:gosec // jitter
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (m Model) explain(err error) error {
	text := err.Error()
	if key := m.key(); key != "" {
		text = strings.ReplaceAll(text, key, "[key]")
	}
	text, _ = secret.Redact(text)
	return fmt.Errorf("%s: %s", m, fence.Clip(text, maxErrorText))
}

func (m Model) attempt(ctx context.Context, path string, payload []byte, read func(events) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(m.timeout, func() {
		cancel(fmt.Errorf("no answer for %v; if the model is just slow, raise its timeout", m.timeout))
	})
	defer silence.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodPost, m.baseURL+path, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	m.setHeaders(req.Header)
	// A redirect would carry the key and the prompt to a host that nobody chose.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req) //nolint:bodyclose // closed below, once both errors are ruled out
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" && m.Local {
		return fmt.Errorf("is the server running? %w", err)
	}
	if err != nil {
		return networkError(ctx, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return statusError(resp)
	}
	body := http.MaxBytesReader(nil, resp.Body, maxResponse)
	return read(func(handle func([]byte) error) error {
		if !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
			data, err := io.ReadAll(body)
			if err != nil {
				return networkError(ctx, err)
			}
			return handle(data)
		}
		var stream wire.EventReader
		stream.Reset(body)
		for {
			event, err := stream.Next()
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return networkError(ctx, err)
			}
			if err := handle(event.Data); err != nil {
				return err
			}
			silence.Reset(m.timeout)
		}
	})
}

func (m Model) setHeaders(h http.Header) {
	h.Set("Content-Type", "application/json")
	h.Set("User-Agent", "memmoat")
	name, scheme := "Authorization", "Bearer "
	switch m.provider.format.(type) {
	case anthropic:
		name, scheme = "X-Api-Key", ""
		h.Set("Anthropic-Version", "2023-06-01")
	case gemini:
		name, scheme = "X-Goog-Api-Key", ""
	}
	if key := m.key(); key != "" {
		h.Set(name, scheme+key)
	}
}

// networkError is transient, unless a time-out or size limit caused it: those
// would only strike again, after another long and perhaps billed attempt.
func networkError(ctx context.Context, err error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fmt.Errorf("the answer is larger than %d MiB", maxResponse>>20)
	}
	return cmp.Or[error](context.Cause(ctx), transient{error: err})
}

func statusError(resp *http.Response) error {
	data, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10)) // the status is enough to go on
	err := fmt.Errorf("status %d: %s", resp.StatusCode, cmp.Or(errorMessage(data), string(data), http.StatusText(resp.StatusCode)))
	switch code := resp.StatusCode; {
	case code == http.StatusUnauthorized:
		return fmt.Errorf("the key was refused: %w", err)
	case code == http.StatusNotFound:
		return fmt.Errorf("%s was not found (are base_url and the model right?): %w", resp.Request.URL, err)
	case bytes.Contains(data, []byte("insufficient_quota")): // a 429 that waiting does not cure
		return err
	case code == http.StatusRequestTimeout || code == http.StatusTooManyRequests || code >= 500:
		return transient{err, cmp.Or(retryAfter(resp.Header), retryDelay(data))}
	}
	return err
}

func retryAfter(h http.Header) time.Duration {
	for _, header := range []struct {
		name string
		unit time.Duration
	}{{"Retry-After-Ms", time.Millisecond}, {"Retry-After", time.Second}} {
		if n, err := strconv.ParseFloat(h.Get(header.name), 64); err == nil && n >= 0 {
			return time.Duration(min(n, 1e9) * float64(header.unit))
		}
	}
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return max(0, time.Until(at))
	}
	return 0
}

// retryDelay is Gemini's Retry-After, which it gives only in the body.
func retryDelay(data []byte) time.Duration {
	var body struct {
		Error struct {
			Details []struct {
				Delay string `json:"retryDelay"`
			} `json:"details"`
		} `json:"error"`
	}
	_ = json.Unmarshal(data, &body, lenient) // other providers' errors have no such part
	for _, detail := range body.Error.Details {
		if delay, err := time.ParseDuration(detail.Delay); err == nil && delay > 0 {
			return delay
		}
	}
	return 0
}

// errorMessage returns the error that a body or event reports, if any.
func errorMessage(data []byte) string {
	var envelope struct {
		Error any `json:"error"`
	}
	if json.Unmarshal(data, &envelope, lenient) != nil || envelope.Error == nil {
		return ""
	}
	if members, ok := envelope.Error.(object); ok && members["message"] != nil {
		return fmt.Sprint(members["message"])
	}
	return fmt.Sprint(envelope.Error)
}

// unmarshalEvent decodes an event. Providers report overload in mid-stream this
// way, after a status of 200.
func unmarshalEvent(data []byte, v any) error {
	if message := errorMessage(data); message != "" {
		return transient{error: errors.New(message)}
	}
	if err := json.Unmarshal(data, v, lenient); err != nil {
		return fmt.Errorf("the answer is not in the provider's format (is base_url right?): %w", err)
	}
	return nil
}
