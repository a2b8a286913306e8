package memmoat_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"memmoat"
	"memmoat/internal/api"
)

// The folder holds the tokens, and a server can guard it only if it knows where it is.
func TestAServerIsToldOfTheStateFolder(t *testing.T) {
	var told string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		told = must(url.PathUnescape(r.Header.Get(api.HeaderState)))
		fmt.Fprint(w, "{}")
	}))
	defer server.Close()
	t.Setenv("MEMMOAT_SERVER", server.URL)
	home := t.TempDir()
	moat := must(memmoat.Open(t.Context(), memmoat.Options{Home: home}))
	defer moat.Close()
	if must(moat.Start(t.Context(), "helper")); told != home {
		t.Errorf("the server was told %q, want %q", told, home)
	}
}

func TestABlockedCallIsNeverApproved(t *testing.T) {
	moat, done := scratch()
	defer done()
	var blocked memmoat.Refusal
	if must(moat.Start(t.Context(), "helper")).Await(t.Context(), blocked.Gate, time.Minute) {
		t.Error("it was approved")
	}
}
