package gateway

import (
	"fmt"
	"io"
	"net/http"
	"slices"

	"forge/pkg/gateway/refusal"
	"forge/pkg/gitea"
	"forge/pkg/model"
)

// sendAttachment serves a file only if the item lists it. The forge itself would also serve those of a review that is not submitted.
func (g *Gateway) sendAttachment(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
	item, err := g.namedItem(r, repo)
	if err != nil {
		return err
	}
	files, err := repo.AsAgent().Attachments(r.Context(), item.Number)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(files, func(file model.Attachment) bool { return fmt.Sprint(file.ID) == r.PathValue("id") })
	if i < 0 {
		remedy := fmt.Sprintf("See `gh %s view %d --comments`.", item.Kind, item.Number)
		return refusal.New("item", numbered(item)+" has no such attachment", remedy).WithStatus(http.StatusNotFound)
	}
	file := files[i]
	if file.Withheld != "" {
		return refusal.New("size", file.Name+" is not available here, because "+file.Withheld, "The user can bring it in with `forge cp`.")
	}
	content, err := repo.AsAgent().Download(r.Context(), file)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	g.recordSampled(model.Event{
		Kind: model.EventAttachment, Verdict: model.Allow, Target: numbered(item), Reason: file.Name, Bytes: file.Size,
	})
	// With its length, a part cannot pass for the whole.
	w.Header().Set("Content-Length", fmt.Sprint(file.Size))
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = io.CopyN(w, content, file.Size)
	return nil
}
