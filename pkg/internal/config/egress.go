package config

import (
	"fmt"
	"strings"

	"forge/pkg/internal/grant"
)

func (s *Settings) egressKeys() []key {
	return []key{
		{[]string{"FORGE_ALLOW"}, "", into(&s.Egress.Grants, grants)},
		{[]string{"FORGE_APPROVAL"}, string(grant.Deny), into(&s.Egress.Approval, grant.ParseApproval)},
		{[]string{"FORGE_GITHUB_TOKEN"}, "", into(&s.GitHubToken, apiKey)},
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
