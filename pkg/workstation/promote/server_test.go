package promote

import (
	"testing"

	"forge/pkg/workstation/control"
	"forge/pkg/workstation/github"
)

func TestAServerCannotAimAPromotionAtWhatIsNotForges(t *testing.T) {
	const mark = "<!-- forge:A -->"
	local, remote := &Run{}, &Run{Options: Options{Branch: "chosen"}}
	remote.Link.Server = &control.Server{}
	for branch, allowed := range map[string]bool{"forge/1-fix": true, "forge-1-fix": true, "chosen": true, "forge/mine": false, "main": false, "release/forge/1": false} {
		if err := remote.checkServersBranch(branch); (err == nil) != allowed || local.checkServersBranch(branch) != nil {
			t.Errorf("the branch %s gives %v", branch, err)
		}
	}
	for _, c := range []struct {
		body, marker string
		allowed      bool
	}{{"Edited.\r\n" + mark, mark, true}, {"Someone's issue", mark, false}, {"Someone's issue", "issue", false}, {"<!-- forge:B -->", mark, false}} {
		item := github.Item{Body: c.body}
		if err := remote.checkServersItem(item, c.marker); (err == nil) != c.allowed || local.checkServersItem(item, c.marker) != nil {
			t.Errorf("%+v gives %v", c, err)
		}
	}
}
