package netguard

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"
	"testing"
)

// The check is made to refuse the test's own server, which is all that is dialled.
func TestOnlyAGuardedTransportChecksBeforeItConnects(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	call := func(guarded bool) error {
		transport := Transport(guarded)
		defer transport.CloseIdleConnections()
		response, err := (&http.Client{Transport: transport}).Get(server.URL)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	if err := call(true); err != nil || requests.Load() != 1 {
		t.Fatalf("guarded, to an allowed address: %v, after %d requests", err, requests.Load())
	}

	errLoopback, original := errors.New("loopback is refused"), check
	defer func() { check = original }()
	check = func(address netip.Addr) error {
		if address.IsLoopback() {
			return errLoopback
		}
		return nil
	}
	if err := call(true); !errors.Is(err, errLoopback) || requests.Load() != 1 {
		t.Errorf("guarded, to a refused address: %v, after %d requests", err, requests.Load())
	}
	if err := call(false); err != nil {
		t.Errorf("unguarded: %v", err)
	}
}
