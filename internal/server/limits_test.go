package server

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"memmoat/internal/api"
)

func TestAFloodTakesOnlyItsOwnTenantsTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, release := newLimits(nil), make(chan struct{})
		defer close(release)
		var running atomic.Int64
		run := func(tenant string) {
			_ = l.lane(tenant).inTurn(t.Context(), func() error {
				running.Add(1)
				<-release
				return nil
			})
		}
		wantRunning := func(want int) {
			t.Helper()
			if synctest.Wait(); running.Load() != int64(want) {
				t.Errorf("%d operations run, want %d", running.Load(), want)
			}
		}
		turns := cap(l.lane("flood").turns)
		for range 100 * turns {
			go run("flood")
		}
		wantRunning(turns)
		go run("quiet")
		wantRunning(turns + 1)
		time.Sleep(turnLength)
		wantRunning(2*turns + 1)
	})
}

func TestWhatATenantHasInFlightIsBounded(t *testing.T) {
	request := func() *http.Request { return httptest.NewRequest(http.MethodPost, "/", strings.NewReader("body")) }
	var l lane
	l.requests.Store(maxInFlight - 1)
	l.bytes.Store(maxBytesInFlight - 1)
	last := request()
	leave, err := l.enter(last)
	if err != nil {
		t.Fatal(err)
	}
	leaveToo, tooMany := l.enter(request())
	_, tooLarge := io.ReadAll(last.Body)
	if api.CodeOf(tooMany) != api.Limited || api.CodeOf(tooLarge) != api.Limited {
		t.Errorf("got %v and %v", tooMany, tooLarge)
	}
	leave()
	leaveToo()
	if l.requests.Load() != maxInFlight-1 || l.bytes.Load() != maxBytesInFlight-1 {
		t.Error("requests that have left still count")
	}
}
