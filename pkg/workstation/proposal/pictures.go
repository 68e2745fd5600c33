package proposal

import (
	"fmt"

	"github.com/docker/go-units"

	"forge/pkg/api/guestapi"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/text/ui"
)

func (p *Proposal) describeComment(s *Sheet, comment guestapi.Remark) {
	if gitea.IsReport(comment.Comment, gitea.AttemptsHeading) {
		s.Heading("Attempts")
		s.Quote(gitea.AttemptsTable(comment.Body))
		return
	}
	s.Heading("Comment by " + comment.Author)
	text := comment.Body
	if comment.Path != "" {
		text = fmt.Sprintf("%s:%d: %s", ui.Line(comment.Path), comment.Line, text)
	}
	p.quoteWithFiles(s, text, comment.Attachments)
	if line := comment.AboutLine(); line != "" {
		s.Line(line)
	}
}

// quoteWithFiles quotes a description or a comment, and says where to see the pictures and files that a terminal cannot show.
func (p *Proposal) quoteWithFiles(s *Sheet, text string, files []model.Attachment) {
	s.Quote(text)
	if links := model.PictureLinkPattern().FindAllString(text, -1); len(links) > 0 {
		s.Line(fmt.Sprintf("This has %s, which `forge open %d` shows.", ui.Count(len(links), "picture"), p.ID))
	}
	for _, file := range files {
		line := fmt.Sprintf("Attached: %s (%s), which `forge open %d` shows.", file.Name, units.BytesSize(float64(file.Size)), p.ID)
		if file.Withheld != "" {
			line += " No agent gets it, because " + file.Withheld + "."
		}
		s.Line(line)
	}
}
