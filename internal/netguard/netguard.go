// Package netguard keeps the URLs in workflows away from the metadata server, which hands out the runner's
// credentials, and from every other link-local address.
package netguard

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"syscall"
	"time"
)

// fanOut is how many connections to one host are kept for reuse.
const fanOut = 256

// metadataIPv6 is the one address of Google's metadata server that is not link-local.
var metadataIPv6 = netip.MustParseAddr("fd20:ce::254")

// carriers are the IPv6 ranges whose addresses lead to an IPv4 address, and which bytes hold it.
var carriers = []struct {
	prefix netip.Prefix
	bytes  [4]int
}{
	{netip.MustParsePrefix("::/96"), [4]int{12, 13, 14, 15}},           // IPv4-compatible
	{netip.MustParsePrefix("::ffff:0:0:0/96"), [4]int{12, 13, 14, 15}}, // IPv4-translated
	{netip.MustParsePrefix("64:ff9b::/96"), [4]int{12, 13, 14, 15}},    // NAT64
	{netip.MustParsePrefix("64:ff9b:1::/48"), [4]int{12, 13, 14, 15}},  // local NAT64, as a /96
	{netip.MustParsePrefix("64:ff9b:1::/48"), [4]int{9, 10, 11, 12}},   // as a /64
	{netip.MustParsePrefix("64:ff9b:1::/48"), [4]int{7, 9, 10, 11}},    // as a /56
	{netip.MustParsePrefix("64:ff9b:1::/48"), [4]int{6, 7, 9, 10}},     // as a /48
	{netip.MustParsePrefix("2002::/16"), [4]int{2, 3, 4, 5}},           // 6to4
}

// Check refuses an address that a workflow must not reach.
func Check(address netip.Addr) error {
	if !address.IsValid() || refused(address.WithZone("").Unmap()) {
		return fmt.Errorf("a workflow may not call %s: the metadata server and link-local addresses are refused", address)
	}
	return nil
}

func refused(address netip.Addr) bool {
	if address.IsLinkLocalUnicast() || address.IsLinkLocalMulticast() || address == metadataIPv6 {
		return true
	}
	all := address.As16()
	for _, carrier := range carriers {
		at := carrier.bytes
		carried := netip.AddrFrom4([4]byte{all[at[0]], all[at[1]], all[at[2]], all[at[3]]})
		if carrier.prefix.Contains(address) && carried.IsLinkLocalUnicast() {
			return true
		}
	}
	return false
}

// Transport carries requests to the URLs in workflows. A guarded one checks each address just before it connects,
// which covers redirects and DNS. It uses no proxy, since a proxy would make the connection unchecked.
func Transport(guarded bool) *http.Transport {
	transport := &http.Transport{
		DialContext:         dialer(guarded).DialContext,
		ForceAttemptHTTP2:   true,
		MaxIdleConns:        4 * fanOut,
		MaxIdleConnsPerHost: fanOut,
		IdleConnTimeout:     90 * time.Second,
		TLSHandshakeTimeout: 10 * time.Second,
	}
	if !guarded {
		transport.Proxy = http.ProxyFromEnvironment
	}
	return transport
}

func dialer(guarded bool) *net.Dialer {
	dialer := &net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}
	if guarded {
		dialer.Control = control
	}
	return dialer
}

// check is a variable so that a test can have loopback refused, and need dial nothing else.
var check = Check

func control(_, address string, _ syscall.RawConn) error {
	parsed, err := netip.ParseAddrPort(address)
	if err != nil {
		return fmt.Errorf("check the address %s: %w", address, err)
	}
	return check(parsed.Addr())
}
