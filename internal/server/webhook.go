package server

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/config"
	"memmoat/internal/firewall"
	"memmoat/internal/remote"
)

const (
	maxQueuedEvents = 1024 // of one tenant
	deliveryWait    = 10 * time.Second
	deliveryTries   = 6
	firstRetry      = 250 * time.Millisecond // then four times as long each time: 85 s in all
	farewellWait    = 5 * time.Second        // for what is queued at shutdown
	minSecretSize   = 16
)

// A webhook sends held calls and alerts to one URL, signed as Standard Webhooks
// are. Each tenant has its own queue, so one cannot crowd out another's.
type webhook struct {
	config.Webhook
	key     []byte
	client  *http.Client
	log     *slog.Logger
	metrics *metrics

	ctx     context.Context // ends when the farewell does
	senders sync.WaitGroup
	mu      sync.Mutex
	queues  map[string][]event // by tenant; present while it has a sender
}

// An event is a webhook's body.
type event struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      struct {
		Tenant string     `json:"tenant"`
		Record api.Record `json:"record"`
		Gate   *api.Gate  `json:"gate,omitzero"`
	} `json:"data"`
}

func newWebhook(settings config.Webhook, log *slog.Logger, m *metrics) (*webhook, error) {
	if err := remote.CheckURL(settings.URL, settings.Plaintext); err != nil {
		return nil, fmt.Errorf("a webhook's url %w", err)
	}
	secret := settings.Secret
	if name, ok := strings.CutPrefix(secret, "$"); ok {
		name = strings.Trim(name, "{}")
		if secret = os.Getenv(name); secret == "" {
			return nil, fmt.Errorf("a webhook's secret is to come from the variable %s, which is not set", name)
		}
	}
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(strings.TrimSpace(secret), "whsec_"))
	if err != nil || len(key) < minSecretSize {
		return nil, fmt.Errorf("a webhook's secret must be %d or more random bytes in base64, as from `openssl rand -base64 32`, or $NAME of a variable that holds them", minSecretSize)
	}
	client := &http.Client{Timeout: deliveryWait, CheckRedirect: remote.NoRedirect}
	return &webhook{Webhook: settings, key: key, client: client, log: log, metrics: m, ctx: context.Background(), queues: map[string][]event{}}, nil
}

// start returns the function that waits a little for what is queued, and gives up on the rest.
func (h *webhook) start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	h.ctx = ctx
	return func() {
		defer cancel()
		defer time.AfterFunc(farewellWait, cancel).Stop()
		h.senders.Wait()
	}
}

func (h *webhook) enqueue(from firewall.Event) {
	if h.Tenant != "" && h.Tenant != from.Tenant {
		return
	}
	e := event{Type: "alert", Timestamp: from.Record.Time}
	e.Data.Tenant, e.Data.Record = from.Tenant, from.Record
	if from.Gate != nil {
		gate := *from.Gate
		gate.Arguments = "" // the user's data is for an approver to fetch
		e.Type, e.Data.Gate = "hold", &gate
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	queue, sending := h.queues[from.Tenant]
	if len(queue) == maxQueuedEvents {
		h.metrics.count(webhooksTotal, from.Tenant, "dropped")
		return
	}
	h.queues[from.Tenant] = append(queue, e)
	if !sending {
		h.senders.Go(func() { h.send(from.Tenant) })
	}
}

func (h *webhook) send(tenant string) {
	for e, ok := h.next(tenant); ok; e, ok = h.next(tenant) {
		outcome := "delivered"
		if err := h.deliver(e); err != nil {
			outcome = "failed"
			h.log.Error("a webhook was not delivered", "tenant", tenant, "type", e.Type, "error", err.Error())
		}
		h.metrics.count(webhooksTotal, tenant, outcome)
	}
}

func (h *webhook) next(tenant string) (event, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	queue := h.queues[tenant]
	if len(queue) == 0 {
		delete(h.queues, tenant)
		return event{}, false
	}
	h.queues[tenant] = queue[1:]
	return queue[0], true
}

func (h *webhook) deliver(e event) error {
	body, err := json.Marshal(e, api.JSON())
	if err != nil {
		return err
	}
	id := "msg_" + rand.Text()
	for try, pause := 1, firstRetry; ; try, pause = try+1, pause*4 {
		if err = h.post(id, body); err == nil || try == deliveryTries {
			return err
		}
		select {
		case <-h.ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

func (h *webhook) post(id string, body []byte) error {
	request, err := http.NewRequestWithContext(h.ctx, http.MethodPost, h.URL, bytes.NewReader(body))
	if err != nil {
		return errors.Unwrap(err)
	}
	now := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, h.key)
	fmt.Fprintf(mac, "%s.%s.%s", id, now, body)
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Webhook-Id": {id}, "Webhook-Timestamp": {now},
		"Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))},
	}
	response, err := h.client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // without the URL, which is often a secret itself
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the receiver answered %d", response.StatusCode)
	}
	return nil
}
