package gateway

import (
	"encoding/json"
	"net/http"
)

// refusal is the gateway's decision against a request. The same value goes to the log and to the agent.
type refusal struct {
	rule   string
	reason string
	remedy string
	status int
}

func refuse(rule, reason, remedy string) *refusal {
	return &refusal{rule: rule, reason: reason, remedy: remedy, status: http.StatusForbidden}
}

func malformed(reason, remedy string) *refusal {
	return &refusal{rule: "malformed", reason: reason, remedy: remedy, status: http.StatusBadRequest}
}

func (r *refusal) Error() string { return "forge: " + r.reason + ". " + r.remedy }

// writeJSON answers in the shape that both Anthropic's and OpenAI's clients read.
func (r *refusal) writeJSON(w http.ResponseWriter) {
	type detail struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(struct {
		Type  string `json:"type"`
		Error detail `json:"error"`
	}{"error", detail{"forge_" + r.rule, r.Error()}})
}
