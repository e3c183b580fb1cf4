package workspace

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"

	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
)

// zone is how near to this machine an address is.
type zone string

const (
	public    zone = "public"
	private   zone = "private"
	loopback  zone = "loopback"
	linkLocal zone = "link-local"
)

var (
	// Two clouds have their metadata services, which give out the machine's keys, among private addresses.
	metadata    = []netip.Addr{netip.MustParseAddr("fd00:ec2::254"), netip.MustParseAddr("100.100.100.200")}
	thisNetwork = netip.MustParsePrefix("0.0.0.0/8")
	nat64       = netip.MustParsePrefix("64:ff9b::/96")
	alsoPrivate = []netip.Prefix{
		netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("192.0.0.0/24"), netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("240.0.0.0/4"), netip.MustParsePrefix("fec0::/10"), netip.MustParsePrefix("64:ff9b:1::/48"),
	}
)

// plain gives one spelling to an IPv4 address that is wrapped in IPv6.
func plain(ip netip.Addr) netip.Addr {
	if ip = ip.WithZone("").Unmap(); nat64.Contains(ip) {
		return netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	return ip
}

func zoneOf(ip netip.Addr) zone {
	switch {
	case ip.IsLoopback(), ip.IsUnspecified(), thisNetwork.Contains(ip):
		return loopback
	case !ip.IsGlobalUnicast(), slices.Contains(metadata, ip):
		return linkLocal
	case ip.IsPrivate(), slices.ContainsFunc(alsoPrivate, func(p netip.Prefix) bool { return p.Contains(ip) }):
		return private
	}
	return public
}

// hostPattern has either a name, in which * is any text, or a range of addresses.
type hostPattern struct {
	name      string
	addresses netip.Prefix
	port      int // 0 for any
}

var hostName = regexp.MustCompile(`^(\*|(\*\.)?([a-z0-9_-]+\.)*[a-z0-9_-]*[a-z_][a-z0-9_-]*)$`)

// parseHost takes a host with or without a port, and a URL for its host and port.
func parseHost(typed string) (p hostPattern, err error) {
	host, port := strings.TrimSpace(typed), "*"
	if strings.Contains(host, "://") {
		if host = connect.AddressOf(host); host == "" {
			return p, &fault.Error{Problem: "this URL does not say its host and port", Mend: "write them alone, as in sftp.bank.example:22"}
		}
	}
	if before, after, err := net.SplitHostPort(host); err == nil {
		host, port = before, after
	}
	if p.port, err = strconv.Atoi(port); port != "*" && (err != nil || p.port < 1 || p.port > 65535) {
		return p, &fault.Error{Problem: "a port cannot be " + fault.Quote(port), Mend: "give 1 to 65535, or leave it out for any"}
	}
	host = strings.Trim(host, "[]")
	if ip, err := netip.ParseAddr(host); err == nil {
		p.addresses = netip.PrefixFrom(plain(ip), plain(ip).BitLen())
	} else if addresses, err := netip.ParsePrefix(host); err == nil {
		p.addresses = addresses.Masked()
	} else if p.name = foldHost(host); len(p.name) > 253 || !hostName.MatchString(p.name) {
		return p, &fault.Error{Problem: fault.Quote(host) + " is not a host", Mend: "write it as in sftp.bank.example:22, *.bank.example:443, 10.0.0.5:5432 or 10.0.0.0/24"}
	}
	return p, nil
}

func foldHost(name string) string {
	name = strings.ToLower(strings.TrimSuffix(name, "."))
	if ascii, err := idna.ToASCII(name); err == nil {
		return ascii
	}
	return name
}

func (p hostPattern) String() string {
	host := p.name
	if p.addresses.IsSingleIP() {
		host = p.addresses.Addr().String()
	} else if p.addresses.IsValid() {
		host = p.addresses.String()
	}
	if p.port == 0 {
		return host
	}
	return net.JoinHostPort(host, strconv.Itoa(p.port))
}

// covers counts a range only for addresses of its own zone, so that 0.0.0.0/0 does not list this machine.
func (p hostPattern) covers(ip netip.Addr) bool {
	const widest = 7 // fc00::/7
	return p.addresses.Contains(ip) && (zoneOf(ip) == public || p.addresses.Bits() >= widest && zoneOf(p.addresses.Addr()) == zoneOf(ip))
}

// admitHost judges a name, an address that a plan wrote, or an address to which an allowed name has led.
func admitHost(hosts []Host, workspace string, a connect.Access) error {
	host, port, _ := net.SplitHostPort(a.Name) // what it cannot split fits nothing
	via, _, _ := net.SplitHostPort(a.Via)
	ip, notAddress := netip.ParseAddr(host)
	ip, via = plain(ip), foldHost(via)
	admits := func(h Host) bool {
		p, err := parseHost(h.Host)
		switch named := p.name != "" && via != "" && access.Fits(p.name, via); {
		case err != nil || host == "" || h.Workspace != "" && h.Workspace != workspace || p.port != 0 && strconv.Itoa(p.port) != port:
			return false
		case notAddress != nil:
			return p.name != "" && access.Fits(p.name, foldHost(host))
		case p.covers(ip):
			return true
		case zoneOf(ip) == public:
			return named || p.name == "*"
		default:
			return named && (zoneOf(ip) == private && h.Private || zoneOf(ip) == loopback && p.name == "localhost")
		}
	}
	switch {
	case slices.ContainsFunc(hosts, admits):
		return nil
	case via != "" && notAddress == nil:
		return fmt.Errorf("%s leads to this %s address, which is not among the allowed hosts; an administrator of the server can add it", via, zoneOf(ip))
	}
	return errors.New("it is not among the allowed hosts; an administrator of the server can add it")
}
