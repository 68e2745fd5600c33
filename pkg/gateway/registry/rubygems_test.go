package registry

import "testing"

func TestBundlersLoginsAreToldFromItsOptions(t *testing.T) {
	for logins, settings := range [][]string{
		{
			"GEM__TEST=rspec", "GEM__PUSH_KEY=work", "GITHUB__HTTPS=true", "GITHUB__COM=token", "PATH__SYSTEM=true",
			"BUILD__PG=--with-pg", "BUILD__HTTP_PARSER__RB=--quiet", "LOCAL__RACK=src/rack", "LOCAL__A__RB=~/a",
			"MIRROR__GEMS__TEST=https://a.test", "MIRROR__HTTPS://GEMS__TEST/=a.test", "MIRROR__ALL__FALLBACK_TIMEOUT=3",
		},
		{
			"GEM__FURY__IO=token", "GEM__COOP=u:p", "GITHUB__CORP__TEST=u:p", "BUILD__CORP__TEST=u:p",
			"MIRROR__CORP__TEST=u:p", "LOCAL__CORP__TEST=u:p", "HTTPS://GEM__FURY__IO/ME/=token",
		},
	} {
		for _, setting := range settings {
			source, err := User{Environ: []string{"BUNDLE_" + setting}, Home: t.TempDir()}.rubyGems()
			if err != nil || min(len(source.Logins), 1) != logins || len(source.Mirrors) != logins {
				t.Errorf("%s gave %+v, %v", setting, source, err)
			}
		}
	}
}
