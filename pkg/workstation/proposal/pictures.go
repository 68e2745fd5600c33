package proposal

import (
	"fmt"

	"forge/pkg/model"
	"forge/pkg/text/ui"
)

// quoteWithPictures quotes a description or a comment, and says where to see the pictures that a terminal cannot show.
func (p *Proposal) quoteWithPictures(s *Sheet, text string) {
	s.Quote(text)
	if links := model.PictureLinkPattern().FindAllString(text, -1); len(links) > 0 {
		s.Line(fmt.Sprintf("This has %s, which `forge open %d` shows.", ui.Count(len(links), "picture"), p.ID))
	}
}
