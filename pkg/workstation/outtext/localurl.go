package outtext

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"forge/pkg/text/pattern"
)

// removed has a space so that, as a link's target, it stops being a link.
const removed = "[local URL]"

var (
	// authority matches what may start a URL, then a host and a port. Markdown's backslashes are allowed for.
	authority = pattern.Lazy(`(?i)((?:[a-z]+\\?:)?\\?/\\?/(?:[^\s/?#<>\[\]]*@)?)?` +
		`(\\?\[[0-9a-f.]*:[0-9a-f:.]*\\?\]|[a-z0-9%](?:[\w%.-]|\\[._-])*)(\\?:\d+)?`)
	urlTail = pattern.Lazy("^\\\\?[/?#][^\\s<>()\\[\\]\"'`|]*")
)

func (w *rewriter) removeLocalURLs(text string) string {
	var out strings.Builder
	done := 0
	for _, at := range authority().FindAllStringSubmatchIndex(text, -1) {
		if at[4] < done {
			continue
		}
		led, hasPort := at[2] >= 0, at[6] >= 0
		host := strings.TrimRight(strings.ToLower(strings.ReplaceAll(text[at[4]:at[5]], `\`, "")), "._-")
		if !w.local(host, led && strings.Contains(text[at[2]:at[3]], ":")) {
			continue
		}
		tail := urlTail().FindString(text[at[1]:])
		// A host on its own is a word, as in "binds to localhost" or "127.0.0.0/8".
		_, notAddress := netip.ParseAddr(host)
		hasPath := strings.HasPrefix(tail, "/") && notAddress != nil && (host == "localhost" || strings.Contains(host, "."))
		if !led && !hasPort && !hasPath && !strings.HasPrefix(host, "www.") {
			continue
		}
		end := at[0] + len(strings.TrimRight(text[at[0]:at[1]+len(tail)], ".,;:!?*_~"))
		w.note("removed a local URL on " + host)
		out.WriteString(text[done:max(done, at[0])] + removed)
		done = end
	}
	return out.String() + text[done:]
}

// local reports whether host is this machine or the forge. After a scheme, a browser also takes 127.1 or 0x7f000001.
func (w *rewriter) local(host string, afterScheme bool) bool {
	if decoded, err := url.PathUnescape(host); err == nil {
		host = strings.ToLower(decoded)
	}
	host = strings.Trim(host, "[]")
	if host == "localhost" || strings.HasSuffix(host, ".localhost") || slices.ContainsFunc(w.LocalHosts, func(given string) bool {
		if name, _, err := net.SplitHostPort(given); err == nil {
			given = name
		}
		return strings.EqualFold(strings.Trim(given, "[]"), host)
	}) {
		return true
	}
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().IsLoopback() || address.Unmap().IsUnspecified()
	}
	return afterScheme && shortLoopback(strings.Split(host, "."))
}

func shortLoopback(parts []string) bool {
	var address uint64
	for i, part := range parts {
		n, err := strconv.ParseUint(part, 0, 32)
		if err != nil || i > 3 {
			return false
		}
		// The last part fills all the bytes that are left.
		if i < len(parts)-1 {
			n <<= 8 * (3 - i)
		}
		address |= n
	}
	return address == 0 || address>>24 == 127
}
