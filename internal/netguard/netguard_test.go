package netguard

import (
	"net"
	"net/netip"
	"testing"
)

// These tests call the checks as functions. Nothing is dialled.

func TestAddresses(t *testing.T) {
	guard := dialer(true).Control
	for text, wantRefused := range map[string]bool{
		"169.254.169.254": true, "169.254.0.0": true, "169.254.255.255": true, "224.0.0.251": true,
		"fe80::1": true, "fe80::1%eth0": true, "febf::1": true, "ff02::1": true,
		"fd20:ce::254": true, "fd20:ce::254%eth0": true,
		"::ffff:169.254.169.254": true, "::169.254.169.254": true, "::ffff:0:a9fe:a9fe": true,
		"64:ff9b::a9fe:a9fe": true, "64:ff9b::a9fe:a9fe%eth0": true, "64:ff9b:1::a9fe:a9fe": true,
		"64:ff9b:1:0:a9:fea9:fe00:0": true, "64:ff9b:1:a9:fe:a9fe::": true, "64:ff9b:1:a9fe:a9:fe00::": true,
		"2002:a9fe:a9fe::1": true,

		"169.253.255.255": false, "169.255.0.0": false, "127.0.0.1": false, "::1": false, "10.0.0.8": false,
		"192.0.2.1": false, "::ffff:192.0.2.1": false, "64:ff9b::c000:201": false, "fd20:ce::255": false,
		"2001:db8::a9fe:a9fe": false,
	} {
		if err := Check(netip.MustParseAddr(text)); (err != nil) != wantRefused {
			t.Errorf("Check(%s) = %v, want refused %v", text, err, wantRefused)
		}
		if err := guard("tcp", net.JoinHostPort(text, "80"), nil); (err != nil) != wantRefused {
			t.Errorf("Control(%s) = %v, want refused %v", text, err, wantRefused)
		}
	}
}

func TestWhatCannotBeReadIsRefused(t *testing.T) {
	if Check(netip.Addr{}) == nil || control("tcp", "name:80", nil) == nil {
		t.Error("an address that is not valid passed")
	}
}

func TestOnlyAnUnguardedTransportUsesAProxy(t *testing.T) {
	if Transport(true).Proxy != nil || Transport(false).Proxy == nil || dialer(false).Control != nil {
		t.Error("want a proxy and no check when unguarded, and no proxy when guarded")
	}
}
