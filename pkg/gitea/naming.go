package gitea

import (
	"strings"

	sdk "code.gitea.io/sdk/gitea"
)

// naming translates between what forge calls accounts and pages, and what one forge does.
type naming interface {
	// credential and loginOf are for Owner or Reviewer.
	credential(role string, signedIn accounts) credential
	loginOf(role string) string
	// role gives an account the name that forge knows it by.
	role(user *sdk.User) string
	agentToken(repo Record) string
	// linkTo turns a PagePath into a link that holds in the forge's own pages, and pathOf turns it back.
	linkTo(path string) string
	pathOf(link string) string
}

// bundledNaming changes no name. Its links stay paths, because the page's port can change.
type bundledNaming struct{}

func (bundledNaming) credential(role string, signedIn accounts) credential {
	if role == Reviewer {
		return signedIn.reviewer()
	}
	return signedIn.owner()
}

func (bundledNaming) loginOf(role string) string    { return role }
func (bundledNaming) role(user *sdk.User) string    { return login(user) }
func (bundledNaming) agentToken(repo Record) string { return repo.AgentToken }
func (bundledNaming) linkTo(path string) string     { return path }
func (bundledNaming) pathOf(link string) string     { return link }

func (o *own) credential(role string, _ accounts) credential {
	return credential{token: o.ledger.read().account(role).Token}
}

func (o *own) loginOf(role string) string { return o.ledger.read().account(role).Name }

// role goes by ids. Someone who happens to have the name of a role is set apart.
func (o *own) role(user *sdk.User) string {
	name := login(user)
	switch known := o.ledger.read(); {
	case user == nil:
	case user.ID == known.Owner.ID:
		return Owner
	case user.ID == known.Reviewer.ID:
		return Reviewer
	case strings.EqualFold(name, Owner), strings.EqualFold(name, Reviewer):
		return "user/" + name
	}
	return name
}

func (o *own) agentToken(repo Record) string {
	return o.ledger.read().Repositories[repo.Slug].Agent.Token
}

func (o *own) linkTo(path string) string {
	return o.url + "/" + o.loginOf(Owner) + strings.TrimPrefix(path, "/"+Owner)
}

func (o *own) pathOf(link string) string {
	return strings.Replace(link, o.linkTo(PagePath("")), PagePath(""), 1)
}
