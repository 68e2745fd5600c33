package gh

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

type accountJSON struct {
	State  string `json:"state"`
	Active bool   `json:"active"`
	Host   string `json:"host"`
	Login  string `json:"login"`
	note   string
}

type authJSON struct {
	Hosts map[string][]accountJSON `json:"hosts"`
}

func authStatus(c *call) func() error {
	host := c.flags.StringP("hostname", "h", "", "show only this `HOST`")
	c.flags.BoolP("active", "a", false, "show only active accounts, which all of them are")
	export := c.exportFlags(fieldsOf[authJSON]())
	c.refuse("The sandbox holds no token. Leave it out.", "show-token,t")
	return func() error {
		s, err := open("")
		if err != nil {
			return err
		}
		page, err := url.Parse(s.URL)
		if err != nil {
			return err
		}
		accounts := []accountJSON{{"success", true, page.Hostname(), s.Login,
			fmt.Sprintf("Logged in to %s account %s\n  - This is the session's forge, with the repository %s. It needs no token.", page.Hostname(), s.Login, s.Repository)}}
		if hub, repo, granted := strings.Cut(s.GitHub, "/"); granted {
			accounts = append(accounts, accountJSON{"success", true, hub, "",
				fmt.Sprintf("The gateway reads the issues and PRs of %s for you: add -R %[1]s\n  - Nothing can be written there.", repo)})
		}
		accounts = slices.DeleteFunc(accounts, func(a accountJSON) bool { return *host != "" && !strings.EqualFold(a.Host, *host) })
		if len(accounts) == 0 {
			return fmt.Errorf("gh: this session does not reach %q, and needs no login for its forge. "+
				"The user can set FORGE_GITHUB_TOKEN to let it read GitHub's issues and PRs", *host)
		}
		shown := authJSON{map[string][]accountJSON{}}
		for _, account := range accounts {
			if shown.Hosts[account.Host] = []accountJSON{account}; !export.wanted() {
				c.out.linef("%s\n  ✓ %s", account.Host, account.note)
			}
		}
		if export.wanted() {
			return emit(export, shown)
		}
		return nil
	}
}
