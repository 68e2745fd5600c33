package session

import (
	"context"
	"fmt"
	"time"

	"forge/pkg/gateway"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/model/grant"
)

// ModelTimeout is how long a job waits for a model's server that has gone away.
const ModelTimeout = 30 * time.Second

// openNewDoors opens the doors of a new run.
func (o *owner) openNewDoors(keys model.Secrets) error {
	if err := o.services.Keys.Write(o.name, keys); err != nil {
		return err
	}
	o.buildDoors(keys)
	o.serveDoors()
	policy := o.record().Egress
	o.noteGrants(model.Allow, policy.Grants, "--allow")
	if policy.Approval == grant.Auto {
		o.note(model.ByUser, model.EventGrant, model.Allow, "every public host", "--approval auto")
	}
	return nil
}

// reopenDoors builds those of a run that an earlier supervisor began.
func (o *owner) reopenDoors() {
	keys, err := o.services.Keys.Read(o.name)
	if err != nil {
		warning := fmt.Sprintf("its keys cannot be read, so it reaches only the forge and Ollama (%v). "+
			"`forge stop %s`, then `forge resume %[2]s`, mends that", err, o.name)
		o.note(model.ByForge, model.EventFailure, model.Allow, "keys", warning)
		_ = o.update(func(record *model.Session) { record.Warning = warning })
	}
	o.buildDoors(keys)
}

// buildDoors makes the session's gateway. The model and the internet are there only while the agent may work.
func (o *owner) buildDoors(keys model.Secrets) {
	record, services := o.record(), o.services
	note := func(event model.Event) {
		event.Session = o.name
		services.Audit.Add(event)
	}
	doors := gateway.Session{
		Name: o.name, Base: record.Base, Local: record.Local, Commit: record.Commit, Plan: record.Plan, OnePR: record.Turn != "",
		Repository: o.repository, LFS: o.repository, PageURL: services.PageURL, Changed: services.Changed, Apart: record.Apart,
		UserBranches: func(repo *gitea.Repository) (gateway.UserBranches, error) {
			view, err := services.userBranches(repo, record.Base)
			if record.ToMerge != "" {
				view.Shown = append(view.Shown, gateway.ShownBranch{Name: record.ToMerge, InForge: record.ToMerge})
			}
			return view, err
		},
		Opened: func(number int64) { go guarded(func() { o.postReceipts(number) })() },
		Model:  o.doors.toModel(record, keys),
		GitHub: o.doors.toGitHub(o.name, keys),
		Egress: o.doors.toInternet(o.working, o.box, record.Spec, record.Image, keys, note),
		Record: services.Audit.Add, Listener: o, Asking: o.activity.Asking,
	}
	if doors.Egress != nil {
		doors.Egress.Name, doors.Egress.Wanted, doors.Egress.Asked = o.name, o.noteWanted, o.notify
		doors.Egress.Holding = o.activity.Holding
	}
	doors.Budget, doors.Ready = o.newMeter(record)
	if record.Reviews != 0 {
		doors.Reviews, doors.Label = record.Reviews, gitea.ModelReviewLabel(o.name, record.Runs[len(record.Runs)-1])
	}
	o.mail.open(record.Intake)
	built := gateway.New(doors)
	o.gateway.Store(built)
	context.AfterFunc(o.working, built.CloseModel)
}

// serveDoors answers the requests on the box's present tunnel.
func (o *owner) serveDoors() {
	go o.gateway.Load().Serve(o.box.Tunnel())
	o.notify()
}

// Messages implements gateway.Listener.
func (o *owner) Messages(last bool) string { return o.mail.handOver(last) }

// Answered ends an outage.
func (o *owner) Answered(request []byte) {
	if o.record().Outage != "" {
		o.remember(func(record *model.Session) { record.Outage = "" })
	}
	o.mail.findIn(request)
}

// Unanswered stops a job's agent once the server has been away for long. Some agents would try for hours.
func (o *owner) Unanswered(err error) {
	o.remember(func(record *model.Session) {
		if record.Outage == "" || o.outageSince.IsZero() {
			o.outageSince = time.Now()
		}
		record.Outage = bounded(err)
		if record.Turn != "" && time.Since(o.outageSince) > ModelTimeout {
			o.stop()
		}
	})
}
