package grant

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// Approval is what happens to a request that no grant covers.
type Approval string

// Deny refuses it, Manual holds it until the user answers, and Auto allows a public host.
const (
	Deny   Approval = "deny"
	Manual Approval = "manual"
	Auto   Approval = "auto"
)

// ParseApproval reads an approval's name.
func ParseApproval(text string) (Approval, error) {
	if approval := Approval(strings.ToLower(text)); approval == Deny || approval == Manual || approval == Auto {
		return approval, nil
	}
	return "", errors.New("deny, manual or auto")
}

// Policy is what one session may reach. Its zero value allows nothing.
type Policy struct {
	Grants   []Grant  `json:"grants"`
	Approval Approval `json:"approval"`
	// Denied holds what the user has said no to. It is not asked again, and Auto does not allow it.
	Denied []Grant `json:"denied"`
}

// Has reports whether the policy has that grant, or a wider one.
func (p Policy) Has(g Grant) bool {
	_, first := p.Covering(g.Kind, g.First())
	_, last := p.Covering(g.Kind, Target{Host: g.Host, Port: cmp.Or(g.Port, 80)})
	return slices.Contains(p.Grants, g) || (first && last)
}

// Opens reports whether a package door is open.
func (p Policy) Opens(door Kind) bool { return p.Has(Grant{Kind: door}) }

// Covering returns a grant that allows a kind of request to a target, and prefers one that spells out its name.
// A tunnel allows reading too.
func (p Policy) Covering(kind Kind, target Target) (found Grant, covered bool) {
	for _, g := range p.Grants {
		if (g.Kind == kind || g.Kind == Tunnel) && g.Covers(target) && (!covered || found.IsWildcard()) {
			found, covered = g, true
		}
	}
	return found, covered
}

// Denies reports whether the user has said no to a grant, or to any other for its host.
func (p Policy) Denies(wanted Grant) bool {
	return slices.ContainsFunc(p.Denied, func(denied Grant) bool {
		if denied.Port == 0 {
			denied.Port = wanted.First().Port // A no that names no port is for all.
		}
		return (denied.Host == "" && denied.Kind == wanted.Kind) || denied.Covers(wanted.First())
	})
}

// Allowing returns the policy with more grants.
func (p Policy) Allowing(grants ...Grant) Policy {
	p.Grants, p.Denied = Add(p.Grants, grants...), without(p.Denied, grants)
	return p
}

// Denying returns the policy with grants taken back, and not to be asked for.
func (p Policy) Denying(grants ...Grant) Policy {
	p.Grants, p.Denied = without(p.Grants, grants), Add(p.Denied, grants...)
	return p
}

func without(list, removed []Grant) []Grant {
	return slices.DeleteFunc(slices.Clone(list), func(g Grant) bool { return slices.Contains(removed, g) })
}

// Join lists grants as --allow takes them.
func Join(grants []Grant) string {
	words := make([]string, len(grants))
	for i, g := range grants {
		words[i] = g.String()
	}
	return strings.Join(words, ",")
}
