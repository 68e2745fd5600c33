package review

import (
	"context"
	"sync"

	"forge/pkg/api"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/supervisor/store"
)

// survey is what the details of a repository's items share, read once for any number of them.
// It has every copy, because a checkout carries commits from one to another.
type survey struct {
	service    *Service
	copies     []*surveyedCopy
	objections []api.Objection
	// followsCommits is set if an objection or a twin could apply to a PR by way of its commits.
	followsCommits bool

	// mu guards receipts, which are by session.
	mu       sync.Mutex
	receipts map[string]*model.Receipt
}

type surveyedCopy struct {
	repositoryCopy
	// reviews cover their commits' twins.
	reviews    map[int64]model.Review
	standIns   map[string]string
	promotions map[int64]model.Promotion
	origins    map[int64]model.Origin

	// The rest is read for its first PR, under mu, and then stays as it is.
	mu         sync.Mutex
	read       bool
	refs       gitwire.Advertisement
	userTips   []string
	lastNumber int64
}

func (s *Service) newSurvey(ctx context.Context, slug string) (*survey, error) {
	copies, err := s.copies(ctx, slug)
	if err != nil {
		return nil, err
	}
	v := &survey{service: s, receipts: map[string]*model.Receipt{}}
	for _, repo := range copies {
		if err := v.add(repo); err != nil {
			return nil, err
		}
	}
	return v, nil
}

func (v *survey) add(repo repositoryCopy) error {
	reviews, err := repo.Reviews()
	if err != nil {
		return err
	}
	c := &surveyedCopy{
		repositoryCopy: repo, reviews: withTwins(reviews), promotions: map[int64]model.Promotion{}, origins: map[int64]model.Origin{},
	}
	if c.standIns, err = repo.StandIns(); err != nil {
		return err
	}
	for number, review := range reviews {
		if review.Origin != nil {
			c.origins[number] = *review.Origin
		}
		if review.Promotion != nil && review.Promotion.Number != 0 {
			c.promotions[number] = model.Promotion{Repo: review.Promotion.Repo, Number: review.Promotion.Number}
		}
		if review.Promotion != nil && len(review.Promotion.Twins) > 0 {
			v.followsCommits = true
		}
	}
	for _, objection := range objections(c.reviews) {
		objection.From, objection.Slug, objection.StandIns = objection.From+repo.offset, repo.Slug, c.standIns
		v.objections, v.followsCommits = append(v.objections, objection), true
	}
	v.copies = append(v.copies, c)
	return nil
}

// detail returns all of an item's details but its comments.
func (v *survey) detail(ctx context.Context, item api.Item) (details api.ItemDetails, err error) {
	for _, c := range v.copies {
		if c.Slug != item.Slug {
			continue
		}
		details = api.ItemDetails{Item: item, Promotions: c.promotions, Origins: c.origins}
		details.Review.Check = c.reviews[item.Number].Check // A list leaves out its logs and names.
		session, err := c.Opener(item.Number)
		if err == nil && session != "" {
			details.Review.Receipt, err = v.receipt(ctx, c, item.Number, session)
		}
		if err != nil || item.Kind != model.PullRequest {
			return details, err
		}
		details.Session = session
		err = v.addPull(ctx, c, &details)
		return details, err
	}
	return details, gitea.ErrNoRepository
}

func (v *survey) receipt(ctx context.Context, c *surveyedCopy, number int64, session string) (*model.Receipt, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.receipts[session] == nil {
		receipt, err := v.service.receipt(ctx, c.Repository, number, c.reviews[number].Receipt)
		if err != nil {
			return nil, err
		}
		v.receipts[session] = receipt
	}
	return v.receipts[session], nil
}

func (v *survey) addPull(ctx context.Context, c *surveyedCopy, details *api.ItemDetails) error {
	if err := c.readForge(ctx); err != nil {
		return err
	}
	base, err := c.Branch(details.Base)
	if err != nil {
		return err
	}
	if details.Uncommitted, err = store.Uncommitted(details.Session).Get(v.service.Store); err != nil {
		return err
	}
	details.BaseID, details.LocalBase = baseOf(details.Item.Item, c.refs), base.Local
	details.StandIns, details.UserTips, details.LastNumber, details.Objections = c.standIns, c.userTips, c.lastNumber, v.objections
	var commits []string
	if v.followsCommits {
		if commits, err = c.AsOwner().Commits(ctx, details.HeadID, details.BaseID); err != nil {
			return err
		}
	}
	details.Standing = standingOf(details.ID, c.reviews, commits)
	for _, other := range v.copies {
		for _, branch := range promotedBranches(other.reviews, commits) {
			if branch.ID += other.offset; branch.ID != details.ID {
				details.Branches = append(details.Branches, branch)
			}
		}
	}
	return nil
}

func (c *surveyedCopy) readForge(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.read {
		return nil
	}
	branches, err := c.Branches("")
	if err != nil {
		return err
	}
	if c.refs, err = c.AsOwner().Refs(ctx); err != nil {
		return err
	}
	if c.lastNumber, err = c.AsOwner().LastNumber(ctx); err != nil {
		return err
	}
	for _, branch := range branches {
		if tip := c.refs.ID(gitwire.BranchPrefix + branch.Name); tip != gitwire.ZeroID {
			c.userTips = append(c.userTips, tip)
		}
	}
	c.read = true
	return nil
}
