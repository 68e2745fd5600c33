package job

import (
	"context"

	"forge/pkg/api"
	"forge/pkg/model"
)

// Earlier returns, for each target, the session that made its PR or that its job would go on with.
// That has no name if there is none, or if the target is a bad one, which Submit reports.
func (q *Queue) Earlier(ctx context.Context, slug string, targets []api.Target) ([]api.Session, error) {
	s := submission{Services: q.Services, slug: slug}
	sessions := make([]api.Session, len(targets))
	for i, target := range targets {
		if name := s.earlier(ctx, target); name != "" {
			record, err := q.Store.Session(name)
			if err != nil {
				return nil, err
			}
			sessions[i] = api.Session{Name: record.Name, Spec: model.Spec{Environment: record.Environment, Limits: record.Limits}}
		}
	}
	return sessions, ctx.Err()
}

func (s *submission) earlier(ctx context.Context, target api.Target) string {
	job := model.Job{Slug: s.slug}
	if target.Outside != nil {
		job.Origin = target.Outside.URL()
		_ = s.goOnFromEarlier(ctx, &job)
		return job.Name
	}
	if target.ID == 0 {
		return ""
	}
	// A PR that is closed can still be checked.
	if item, err := s.Items.Locate(ctx, s.slug, target.ID); err == nil && item.Kind == model.PullRequest {
		_ = s.resolvePull(&job, item)
	} else if err == nil {
		s.resolveTarget(ctx, &job, item.ID)
	}
	return job.Name
}
