package grant

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func list(t *testing.T, text string) []Grant {
	t.Helper()
	grants, err := ParseList(text)
	if err != nil {
		t.Fatal(err)
	}
	return grants
}

func TestGrantsAsUsersTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"packages":                   "npm,go,pypi,cargo,maven,rubygems",
		"Gradle maven":               "maven",
		" NPM, npm ,\tgo\r\n":        "npm,go",
		"Read:Docs.Example.COM.":     "read:docs.example.com",
		"example.com:8443":           "example.com:8443",
		"*.example.com read:*.a.org": "*.example.com,read:*.a.org",
		"bücher.example":             "xn--bcher-kva.example",
		"localhost:5432":             "127.0.0.1:5432",
		"::1 [::ffff:10.0.0.1]:80":   "[::1],10.0.0.1:80",
		"buildbox:22":                "buildbox:22",
	} {
		if got := Join(list(t, typed)); got != want {
			t.Errorf("%q gave %q, want %q", typed, got, want)
		}
	}
	for typed, cause := range map[string]string{
		"nmp": "no package door", "https://example.com": "no scheme", "10.0.0.0/8": "range", "example.com:0": "port", "example.com:65536": "port",
		"example.com:": "port", "*": "no host name", "*.com": "anyone", "*.co.uk": "anyone", "*.github.io": "anyone", "*.1.2.3.4": "anyone",
		"read:": "port", "a.*.com": "no host name", "user@example.com": "no host name", "fe80::1%eth0": "no host name", "0x7f.1": "usual form",
	} {
		if _, err := ParseList(typed); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v, want an error with %q", typed, err, cause)
		}
	}
}

func randomName(random *rand.Rand) string {
	labels := []string{"a", "b", "ab", "docs", "example", "evil-example", "x_y"}
	name := "example.org"
	for range random.IntN(3) {
		name = labels[random.IntN(len(labels))] + []string{".", ".", "", "-"}[random.IntN(4)] + name
	}
	return name
}

// The oracle compares labels, where the code compares text.
func TestAGrantCoversItsHostAndPortAndNoOther(t *testing.T) {
	random, covered := rand.New(rand.NewPCG(1, 1)), 0
	ports := []uint16{80, 443, 8080}
	for range 5000 {
		granted, asked, port := randomName(random), randomName(random), ports[random.IntN(3)]
		text, wild, grantedPort := granted, random.IntN(2) == 0, append(ports, 0)[random.IntN(4)]
		if wild {
			text = "*." + text
		}
		if grantedPort != 0 {
			text += fmt.Sprintf(":%d", grantedPort)
		}
		spelled := []string{asked, strings.ToUpper(asked), asked + "."}[random.IntN(3)]
		target, err := ParseTarget(fmt.Sprintf("%s:%d", spelled, port))
		if err != nil {
			t.Fatal(spelled, err)
		}
		below, above := strings.Split(asked, "."), strings.Split(granted, ".")
		want := (wild && len(below) > len(above) && slices.Equal(below[len(below)-len(above):], above)) || (!wild && asked == granted)
		want = want && (port == grantedPort || (grantedPort == 0 && port != 8080))
		if got := list(t, text)[0].Covers(target); got != want {
			t.Fatalf("%s covers %s: %v", text, target, got)
		} else if got {
			covered++
		}
	}
	if covered < 100 {
		t.Errorf("only %d cases were covered", covered)
	}
}

// A refusal names For's grant, so it must be one that the user can type, that is stored whole, and that works.
func TestTheSuggestedGrantAllowsTheRequest(t *testing.T) {
	random, tried := rand.New(rand.NewPCG(2, 2)), 0
	pieces := []string{"a", "npm", "read", "go", "packages", "none", ".", ".", "-", "_", "1", "0x", "ü", "Ａ", "。", "*", ":", "::", "%", " ", ",", "localhost", "xn--", "\x00"}
	for range 20000 {
		host := ""
		for range 1 + random.IntN(5) {
			host += pieces[random.IntN(len(pieces))]
		}
		target, err := ParseTarget(fmt.Sprintf("[%s]:%d", host, []int{80, 443, 22}[random.IntN(3)]))
		if err != nil {
			continue
		}
		tried++
		if again, err := ParseTarget(target.String()); err != nil || again != target {
			t.Fatalf("%q became %s, and then %s: %v", host, target, again, err)
		}
		kind := []Kind{Read, Tunnel}[random.IntN(2)]
		encoded, _ := json.Marshal(Policy{Grants: list(t, For(kind, target).String())})
		var stored Policy
		if err := json.Unmarshal(encoded, &stored); err != nil {
			t.Fatal(err)
		}
		if found, covered := stored.Covering(kind, target); !covered || found != For(kind, target) || found.IsWildcard() {
			t.Fatalf("%s does not allow %s", encoded, target)
		}
	}
	if tried < 1000 {
		t.Errorf("only %d hosts were valid", tried)
	}
}

func TestReadingIsNoTunnelAndDenialsHold(t *testing.T) {
	docs := Target{Host: "docs.example.com", Port: 443}
	policy := Policy{Grants: list(t, "read:docs.example.com npm")}
	_, reads := policy.Covering(Read, docs)
	if _, tunnels := policy.Covering(Tunnel, docs); !reads || tunnels || !policy.Opens(NPM) || policy.Opens(Go) {
		t.Errorf("%v reads: %v, tunnels: %v", policy, reads, tunnels)
	}
	if wide := (Policy{Grants: list(t, "*.example.com other.org:443")}); !wide.Has(For(Read, docs)) || wide.Has(list(t, "other.org")[0]) {
		t.Errorf("%v is wrong about what it has", wide)
	}
	noTunnel, noReading := policy.Denying(For(Tunnel, docs)), policy.Denying(For(Read, docs))
	if !noTunnel.Denies(For(Tunnel, docs)) || !noTunnel.Has(For(Read, docs)) || noTunnel.Denies(Grant{Kind: NPM}) || !noReading.Denies(For(Tunnel, docs)) || noReading.Has(For(Read, docs)) {
		t.Errorf("denials gave %v and %v", noTunnel, noReading)
	}
	if again := noReading.Allowing(For(Read, docs)); again.Denies(For(Read, docs)) || len(policy.Grants) != 2 {
		t.Errorf("allowing again gave %v, and left %v", again, policy)
	}
}

func within(random *rand.Rand, prefix netip.Prefix) netip.Addr {
	raw := prefix.Addr().AsSlice()
	for bit := prefix.Bits(); bit < 8*len(raw); bit++ {
		if random.IntN(2) == 0 {
			raw[bit/8] |= 0x80 >> (bit % 8)
		}
	}
	address, _ := netip.AddrFromSlice(raw)
	return address
}

func spellings(address netip.Addr) []string {
	if address.Is6() {
		return []string{address.String(), address.StringExpanded(), strings.ToUpper(address.String()), address.String() + "%eth0"}
	}
	b := address.As4()
	whole, hex := uint32(b[0])<<24|uint32(b[1])<<16|uint32(b[2])<<8|uint32(b[3]), fmt.Sprintf("%02x%02x:%02x%02x", b[0], b[1], b[2], b[3])
	return []string{
		address.String(), address.String() + ".", strings.ReplaceAll(address.String(), ".", "。"), fmt.Sprint(whole), fmt.Sprintf("0x%X", whole), fmt.Sprintf("0%o", whole),
		fmt.Sprintf("%d.%d", b[0], whole&0xffffff), fmt.Sprintf("0%o.0x%x.%d.%d", b[0], b[1], b[2], b[3]), fmt.Sprintf("%03d.%03d.%03d.%03d", b[0], b[1], b[2], b[3]),
		"::ffff:" + address.String(), "::ffff:" + hex, "::" + hex, "::ffff:0:" + hex, "64:ff9b::" + hex, "64:ff9b:1::" + hex, "2002:" + hex + "::1", "2001:0:" + hex + "::1",
	}
}

func TestNoSpellingMakesAPrivateAddressPublicOrAName(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for _, block := range strings.Fields(`0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 224.0.0.0/4 240.0.0.0/4
		169.254.169.254/32 100.100.100.200/32 168.63.129.16/32 192.0.0.192/32 255.255.255.255/32 ::/127 fc00::/7 fe80::/10 fec0::/10 ff00::/8 fd00:ec2::254/128`) {
		for range 50 {
			for _, spelling := range spellings(within(random, netip.MustParsePrefix(block))) {
				target, err := ParseTarget("[" + spelling + "]:443")
				if address, isAddress := target.Address(); err == nil && (!isAddress || IsPublic(address) || !For(Tunnel, target).IsPrivate()) {
					t.Fatalf("%s passes as %s", spelling, target)
				}
				if resolved, err := netip.ParseAddr(spelling); err == nil && IsPublic(resolved) {
					t.Fatalf("%s is public as an answer of DNS", spelling)
				}
			}
		}
	}
	for _, block := range strings.Fields("1.0.0.0/8 11.0.0.0/8 100.128.0.0/9 172.32.0.0/11 192.169.0.0/16 223.0.0.0/8 2600::/12 ::ffff:8.0.0.0/104 64:ff9b::8.0.0.0/104") {
		for range 50 {
			if address := within(random, netip.MustParsePrefix(block)); !IsPublic(address) {
				t.Fatalf("%s is not public", address)
			}
		}
	}
}
