package loopback

import "testing"

func TestIs(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1": true, "127.0.0.1:80": true, "[::1]:80": true, "localhost:80": true,
		"": false, ":80": false, "0.0.0.0:80": false, "192.0.2.1:80": false, "localhost.example.com": false,
	} {
		if got := Is(address); got != want {
			t.Errorf("Is(%q) = %t", address, got)
		}
	}
}
