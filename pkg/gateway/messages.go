package gateway

import (
	"net/http"
)

// Listener is told what becomes of a session's model requests, and holds the user's messages for it.
type Listener interface {
	// Answered gets the body of each request that the model has accepted.
	Answered(request []byte)
	// Unanswered gets why a request did not reach the model's server.
	Unanswered(err error)
	// Messages returns the text that guestapi.MessagesPath serves.
	Messages(last bool) string
}

func (g *Gateway) messages(w http.ResponseWriter, r *http.Request) {
	sendText(w, []byte(g.session.Listener.Messages(r.URL.Query().Has("last"))))
}
