package gateway

import (
	"slices"
	"strings"

	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"
)

// UserBranches are those of the user's that a sandbox is shown. Nothing keeps the others up to date.
type UserBranches struct {
	// Shown has the base first.
	Shown []ShownBranch
	// Default is the name of one of them.
	Default string
}

// ShownBranch has two names, because the forge's branch of the user's name may hold the history from before a rebase.
type ShownBranch struct{ Name, InForge string }

// present replaces the user's branches in an offer, of which all lists every one, with those that are shown.
// The forge's tags are left out, because the user's come with the checkout.
func (u UserBranches) present(offer gitwire.Advertisement, all []model.Branch) gitwire.Advertisement {
	hidden := map[string]bool{"HEAD": true}
	for _, branch := range all {
		hidden[gitwire.BranchPrefix+branch.Name] = true
	}
	shown := gitwire.Advertisement{Capabilities: slices.DeleteFunc(slices.Clone(offer.Capabilities), func(capability string) bool {
		return strings.HasPrefix(capability, "symref=")
	})}
	shown.Refs = slices.DeleteFunc(slices.Clone(offer.Refs), func(ref gitwire.Ref) bool {
		return hidden[ref.Name] || strings.HasPrefix(ref.Name, "refs/tags/")
	})
	for _, branch := range u.Shown {
		ref := gitwire.Ref{Name: gitwire.BranchPrefix + branch.Name, ID: offer.ID(gitwire.BranchPrefix + branch.InForge)}
		if ref.ID == gitwire.ZeroID {
			continue
		}
		shown.Refs = append(shown.Refs, ref)
		if branch.Name == u.Default {
			shown.Refs = append(shown.Refs, gitwire.Ref{Name: "HEAD", ID: ref.ID})
			shown.Capabilities = append(shown.Capabilities, "symref=HEAD:"+ref.Name)
		}
	}
	slices.SortFunc(shown.Refs, func(a, b gitwire.Ref) int { return strings.Compare(a.Name, b.Name) })
	return shown
}

// inForge returns the forge's name for a branch that the sandbox names.
func (u UserBranches) inForge(name string) string {
	for _, branch := range u.Shown {
		if branch.Name == name {
			return branch.InForge
		}
	}
	return name
}

func (g *Gateway) userBranches(repo *gitea.Repository) (UserBranches, error) {
	if g.session.UserBranches == nil {
		return UserBranches{}, nil
	}
	return g.session.UserBranches(repo)
}

func (g *Gateway) withUserBranches(repo *gitea.Repository, offer gitwire.Advertisement) (gitwire.Advertisement, error) {
	shown, err := g.userBranches(repo)
	if err != nil {
		return offer, err
	}
	all, err := repo.Branches("")
	return shown.present(offer, all), err
}
