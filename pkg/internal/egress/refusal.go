package egress

import (
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"forge/pkg/internal/grant"
	"forge/pkg/internal/record"
	"forge/pkg/internal/store"
)

// refusal is the door's decision against a request. wanted, if it has a kind, is the grant that would allow it.
type refusal struct {
	rule, reason, remedy string
	status               int
	wanted               grant.Grant
}

func refuse(rule, reason, remedy string) *refusal {
	return &refusal{rule: rule, reason: reason, remedy: remedy, status: http.StatusForbidden}
}

func (d *Door) refuseWithout(wanted grant.Grant, rule, reason string) *refusal {
	if wanted.IsPrivate() {
		reason += " (that is on the user's own machine or network)"
	}
	refused := refuse(rule, reason, fmt.Sprintf("The user can allow it with `forge allow %s %s`, or start with --allow %[2]s.", d.session.Name, wanted))
	refused.wanted = wanted
	return refused
}

func (r *refusal) Error() string { return strings.TrimSpace("forge: " + r.reason + ". " + r.remedy) }

// deny records why a request failed, and returns what to tell the agent.
func (d *Door) deny(target string, err error) *refusal {
	refused, isRefusal := errors.AsType[*refusal](err)
	if !isRefusal {
		d.record.Sample(store.Event{Kind: record.Failure, Verdict: store.Allow, Target: target, Reason: err.Error()})
		return failure(err)
	}
	event := store.Event{Kind: record.Egress, Verdict: store.Deny, Target: target, Reason: refused.reason, Rule: refused.rule}
	if refused.wanted.Kind != "" {
		event.Grant = refused.wanted.String()
		d.session.Wanted(refused.wanted)
	}
	d.record.Sample(event)
	return refused
}

// failure leaves out the addresses of the user's resolver and proxy, which the record has.
func failure(err error) *refusal {
	failed := &refusal{reason: err.Error(), remedy: "Try again.", status: http.StatusBadGateway}
	if lookup, isDNS := errors.AsType[*net.DNSError](err); isDNS {
		failed.reason = "cannot find " + lookup.Name
	} else if operation, isNetwork := errors.AsType[*net.OpError](err); isNetwork {
		failed.reason = operation.Err.Error()
	} else if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		failed.remedy = "The user can name its certificate authority in SSL_CERT_FILE."
	}
	return failed
}

func tooMany(limit int) *refusal {
	return &refusal{rule: "connections", reason: fmt.Sprintf("%d connections are open already", limit), remedy: "Try again.", status: http.StatusServiceUnavailable}
}

// write puts the words where the tool will show them: npm prints a field of JSON, and the others plain text.
func (r *refusal) write(w http.ResponseWriter, request *http.Request) {
	if request.Header.Get("Npm-Command") == "" && !strings.Contains(request.UserAgent(), "npm/") {
		http.Error(w, r.Error(), r.status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(struct {
		Error string `json:"error"`
	}{r.Error()})
}

// statusLine answers a CONNECT. Clients show its reason phrase, and never its body.
func (r *refusal) statusLine() string {
	phrase := strings.Map(func(c rune) rune {
		if c < ' ' || c > '~' {
			return '?'
		}
		return c
	}, r.Error())
	return fmt.Sprintf("HTTP/1.1 %d %s\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", r.status, phrase)
}
