package egress

import (
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"forge/pkg/gateway/refusal"
	"forge/pkg/model"
	"forge/pkg/model/grant"
)

const startAgain = "The count starts again with the next run."

func (d *Door) refuseWithout(wanted grant.Grant, rule, reason string) *refusal.Refusal {
	if wanted.IsPrivate() {
		reason += " (that is on the user's own machine or network)"
	}
	remedy := fmt.Sprintf("The user can allow it with `forge allow %s %s`, or start with --allow %[2]s.", d.session.Name, wanted)
	if d.session.Name == "" {
		remedy = fmt.Sprintf("The user can run this again with --allow %s.", wanted)
	}
	refused := refusal.New(rule, reason, remedy)
	refused.Wanted = wanted
	return refused
}

// deny records why a request failed, and returns what to tell the agent.
func (d *Door) deny(target string, err error) *refusal.Refusal {
	refused, isRefusal := errors.AsType[*refusal.Refusal](err)
	if !isRefusal {
		d.record.Sample(refusal.Failure(target, err.Error()))
		return failure(err)
	}
	if refused.Wanted.Kind != "" {
		d.session.Wanted(refused.Wanted)
	}
	// Go asks for every prefix of an import's path.
	if refused.Rule != ruleOrigin || d.isFirst(ruleOrigin+" "+refused.Wanted.String()) {
		d.record.Sample(refused.Event(model.EventEgress, target))
	}
	return refused
}

// failure leaves out the addresses of the user's resolver and proxy, which the record has.
func failure(err error) *refusal.Refusal {
	failed := refusal.Upstream(err)
	if lookup, isDNS := errors.AsType[*net.DNSError](err); isDNS {
		failed.Reason = "cannot find " + lookup.Name
	} else if operation, isNetwork := errors.AsType[*net.OpError](err); isNetwork {
		failed.Reason = operation.Err.Error()
	} else if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		failed.Remedy = "The user can name its certificate authority in SSL_CERT_FILE."
	}
	return failed
}

func tooMany(limit int) *refusal.Refusal {
	return refusal.New("connections", fmt.Sprintf("%d connections are open already", limit), "Try again.").WithStatus(http.StatusServiceUnavailable)
}

// writeRefusal puts the words where the tool will show them: npm prints a field of JSON, and the others plain text.
func writeRefusal(w http.ResponseWriter, request *http.Request, refused *refusal.Refusal) {
	if request.Header.Get("Npm-Command") == "" && !strings.Contains(request.UserAgent(), "npm/") {
		http.Error(w, refused.Error(), refused.Status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(refused.Status)
	_ = json.NewEncoder(w).Encode(struct {
		Error string `json:"error"`
	}{refused.Error()})
}

// statusLine answers a CONNECT. Clients show its reason phrase, and never its body.
func statusLine(refused *refusal.Refusal) string {
	phrase := strings.Map(func(c rune) rune {
		if c < ' ' || c > '~' {
			return '?'
		}
		return c
	}, refused.Error())
	return fmt.Sprintf("HTTP/1.1 %d %s\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", refused.Status, phrase)
}
