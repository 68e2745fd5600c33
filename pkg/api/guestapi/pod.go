package guestapi

// What `forge-guest pod …` uses and prints. On Kubernetes it does what an engine would do from outside.
const (
	// CanaryPort is where a canary listens.
	CanaryPort = "7438"
	// Reached is printed once for each address that took a connection.
	Reached = "reached"
	// Missed is printed once for each address that did not.
	Missed = "missed"
	// Halting is printed before the container is ended.
	Halting = "halting"
)
