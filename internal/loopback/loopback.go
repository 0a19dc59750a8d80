// Package loopback recognises addresses of this machine.
package loopback

import (
	"net"
	"net/url"
)

// Is reports whether a host, with or without a port, is a loopback address or localhost. It looks up no name.
func Is(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}
