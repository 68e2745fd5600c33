package guestapi

// Filters is what the user's git knows about clean filters beyond the commits. No filter's command is in it.
type Filters struct {
	// Drivers names the filters that the user has configured, a line each.
	Drivers string `json:"drivers,omitempty"`
	// Global is the user's global attributes file, and Info their repository's info/attributes.
	Global string `json:"global,omitempty"`
	Info   string `json:"info,omitempty"`
}
