package egress

import (
	"slices"

	"forge/pkg/api/guestapi"
	"forge/pkg/config/outbound"
	"forge/pkg/model"
	"forge/pkg/model/grant"
)

// Inside returns what a sandbox needs in order to use its grants. None of it is secret.
func Inside(policy grant.Policy, keys model.Secrets) (inside guestapi.Egress, err error) {
	inside.NoSumDB = keys.Sources[grant.Go].NoSumDB
	var targets []grant.Target
	hasTunnel := policy.Approval == grant.Auto
	for _, granted := range policy.Grants {
		hasTunnel = hasTunnel || granted.Kind == grant.Tunnel
		if targets = append(targets, keys.Sources[granted.Kind].Targets()...); granted.Port != 0 {
			targets = append(targets, granted.Target)
		} else {
			targets = append(targets, grant.Target{Host: granted.Host, Port: 443}, grant.Target{Host: granted.Host, Port: 80})
		}
	}
	for _, target := range targets {
		if address, _ := target.Address(); address.IsLoopback() && !slices.Contains(inside.Loopback, target.String()) {
			inside.Loopback = append(inside.Loopback, target.String())
		}
	}
	if hasTunnel {
		// Through a tunnel, programs meet the certificates of the user's network.
		inside.Authorities, err = outbound.Authorities(keys.Network)
	}
	inside.Authorities = append(inside.Authorities, authorityPEM(keys.Authority))
	return inside, err
}
