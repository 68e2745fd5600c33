package e2e

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite" // The driver of state.db.

	"forge/pkg/workstation/github/fakegithub"
)

// A kill cannot be aimed between the forge's answer and its record. So the state takes no record of
// any item until the supervisor has been killed, which leaves it as such a kill would.
func TestAnItemOpenedAsTheSupervisorDiesGetsItsSessionAndReceipt(t *testing.T) {
	t.Parallel()
	u := newInstall(t).inRepository(t)
	p := newPromoter(t)
	must(t, p.hub.Seed(hubRepo, fakegithub.Item{Title: "From outside", Body: "Text"}))
	u = u.with(p.sh(`echo "GH_CONFIG_DIR=$GH_CONFIG_DIR"`))
	name := u.idle()
	state, err := sql.Open("sqlite", filepath.Join(u.install.home, "forge", "state.db")+"?_pragma=busy_timeout(60000)")
	must(t, err)
	defer func() { _ = state.Close() }()
	_, err = state.Exec(`
		CREATE TRIGGER no_item BEFORE INSERT ON items BEGIN SELECT RAISE(FAIL, 'too late'); END;
		CREATE TRIGGER no_origin BEFORE INSERT ON reviews BEGIN SELECT RAISE(FAIL, 'too late'); END;
		CREATE TRIGGER no_answer BEFORE INSERT ON settings WHEN new.name LIKE 'opening/%' AND new.name IN (SELECT name FROM settings)
		BEGIN SELECT RAISE(FAIL, 'too late'); END`)
	must(t, err)
	u.inside(name, proposing+"! pr work; ! gh issue create -t Twin -b Text; ! gh issue create -t Twin -b Text").exits(0)
	job := u.auto(1, "echo x > x", "-p", "Leave a file")[0].Name
	u.forge("auto", hubURL+"/issues/1", "--agent", "shell", "--", "false").exits(1, "too late")
	u.killSupervisor()
	_, err = state.Exec("DROP TRIGGER no_item; DROP TRIGGER no_origin; DROP TRIGGER no_answer")
	must(t, err)

	for number, session := range map[string]string{"1": name, "2": name, "3": name, "4": job} {
		_, receipt, _ := strings.Cut(u.forge("review", number).exits(0).stdout, "\nReceipt\n")
		contains(t, receipt, session)
	}
	u.inside(name, "gh pr edit 1 --body Mine; gh issue close 2; gh issue close 3; ! gh pr edit 4 --body Theirs").exits(0)
	equal(t, "the source of the copy", u.items()[0].CopiedFrom, hubURL+"/issues/1")
	b := u.browser()
	for _, number := range []string{"1", "4"} {
		page := b.open(u.forge("open", number, "--print").exits(0).out())
		equal(t, "the receipts on the page of #"+number, strings.Count(page, "Receipt from forge"), 1)
	}
}
