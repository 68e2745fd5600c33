package promote

import (
	"fmt"
	"strings"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
)

// byline starts the footer of every description.
const byline = "Written by an agent in a forge sandbox. "

// footer is what a description says of the commits that are sent.
type footer struct {
	basis model.Basis
	// proof is empty, or a line with a line break before it.
	proof string
}

// footer has only forge's own words. A test's name could mention someone, or close an issue.
func (p *plan) footer() footer {
	f := footer{basis: p.journal.Basis}
	if check := p.Review.CheckOn(p.HeadID); check != nil && check.Sought() {
		f.proof = fmt.Sprintf("\nCheck %s (%s).", check.State, check.Finding())
	}
	return f
}

func (f footer) String() string { return byline + f.basis.Sentence() + f.proof }

var proofLine = pattern.Lazy(`\r?\nCheck (?:passed|failed|broken) \([^\r\n]*\)\.`)

// within returns a description that has this footer in place of the one it had.
func (f footer) within(body string) string {
	// An agent may have written the same words, but only above the footer.
	at := strings.LastIndex(body, byline)
	if at < 0 {
		return body
	}
	rest := proofLine().ReplaceAllString(body[at:], "")
	for _, old := range []model.Basis{model.ByApproval, model.ByPrompt, model.ByFlag} {
		if after, found := strings.CutPrefix(rest, byline+old.Sentence()); found {
			return body[:at] + f.String() + after
		}
	}
	return body[:at] + rest
}
