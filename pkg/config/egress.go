package config

import (
	"fmt"
	"strings"

	"forge/pkg/model/grant"
)

func (s *Settings) egressKeys() []key {
	return []key{
		{[]string{"FORGE_ALLOW"}, "", into(&s.Egress.Grants, grants), About{
			Meaning: "What a sandbox may reach, as with --allow", Unset: "Nothing", Page: "network.md",
		}},
		{[]string{"FORGE_APPROVAL"}, string(grant.Deny), into(&s.Egress.Approval, grant.ParseApproval), About{
			Meaning: "What happens to a request that no grant covers, as with --approval", Page: "network.md#when-no-grant-covers-a-request",
		}},
		{[]string{"FORGE_GITHUB_TOKEN"}, "", into(&s.GitHubToken, apiKey), About{
			Meaning: "Lets the agent read this repository's issues and PRs on GitHub", Page: "gh.md#reading-github",
		}},
	}
}

func grants(text string) ([]grant.Grant, error) {
	if strings.EqualFold(text, "none") {
		return nil, nil
	}
	list, err := grant.ParseList(text)
	if err != nil {
		return nil, fmt.Errorf("a list of %s (%w)", grant.Forms, err)
	}
	return list, nil
}
