package feedback

import (
	"testing"

	"forge/pkg/model"
	"forge/pkg/workstation/control"
)

func TestAServerCannotChooseWhichPRIsRead(t *testing.T) {
	const mark = "<!-- forge:A -->"
	promoted := model.Review{Promotion: &model.Promotion{Marker: mark}}
	for _, c := range []struct {
		name           string
		review         model.Review
		body           string
		named, allowed bool
	}{
		{"a promoted PR", promoted, "Edited.\r\n" + mark, false, true},
		{"another's PR", promoted, "Private", false, false},
		{"a mark that is any word", model.Review{Promotion: &model.Promotion{Marker: "Private"}}, "Private", false, false},
		{"an outside PR by the forge's number", model.Review{Onto: &model.OutsidePull{}}, "Private", false, false},
		{"an outside PR by its URL", model.Review{Onto: &model.OutsidePull{}}, "Private", true, true},
	} {
		r := reading{Reader: &Reader{}}
		r.pull.Body = c.body
		if err := r.checkServersPull(c.review, c.named); err != nil {
			t.Errorf("with no server, %s gives %v", c.name, err)
		}
		r.Link.Server = &control.Server{}
		if err := r.checkServersPull(c.review, c.named); (err == nil) != c.allowed {
			t.Errorf("%s gives %v", c.name, err)
		}
	}
}
