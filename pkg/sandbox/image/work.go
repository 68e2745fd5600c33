package image

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"

	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// guestStep is the key of the step that compiles the guest. That of a pull is the image's reference.
const guestStep = "the guest"

// work takes the steps that one image lacks, each as soon as what it needs is there. The first failure stops them all.
type work struct {
	builder  *Builder
	options  model.ImageOptions
	progress *Progress
	cancel   context.CancelCauseFunc

	mu sync.Mutex
	// expected has the keys of the steps that were announced, and tasks runs each task once, however many need it.
	expected []string
	tasks    map[string]func() error
}

// provide pulls those of roots that are missing, and builds what is missing of the image that layout puts on them.
func (b *Builder) provide(ctx context.Context, options model.ImageOptions, report Reporter, layout func() *recipe, roots ...*recipe) (*recipe, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w := &work{builder: b, options: options, progress: NewProgress(report), cancel: cancel, tasks: map[string]func() error{}}
	defer w.expect(nil)

	var pulls []func() error
	var pullKeys []string
	for _, root := range roots {
		var err error
		if root.id, err = b.engine.ImageID(ctx, root.tag); err != nil {
			return nil, err
		}
		if root.id == "" {
			pullKeys = append(pullKeys, root.tag)
			pulls = append(pulls, func() (err error) {
				if err = w.pull(ctx, root.tag, root.setting); err == nil {
					root.id, err = b.engine.ImageID(ctx, root.tag)
				}
				return err
			})
		}
	}
	// On a root with no id yet, the images have names that do not exist, but the steps are the right ones.
	top := layout()
	keys, err := w.missing(ctx, top)
	if err != nil || len(keys)+len(pulls) == 0 {
		return top, err
	}
	w.expect(append(keys, pullKeys...))
	tasks := []func() error{func() error {
		if len(pulls) > 0 {
			if err := w.together(ctx, pulls...); err != nil {
				return err
			}
			top = layout()
			keys, err := w.missing(ctx, top)
			if err != nil {
				return err
			}
			w.expect(keys)
		}
		return w.image(ctx, top)
	}}
	// These two need no root, so they do not wait for one.
	if slices.Contains(keys, guestStep) {
		tasks = append(tasks, func() error { return w.guest(ctx) })
	}
	if slices.Contains(keys, options.MicromambaImage) {
		tasks = append(tasks, func() error { return w.micromamba(ctx) })
	}
	err = w.together(ctx, tasks...)
	return top, err
}

// missing returns the keys of the steps that r is known to need.
func (w *work) missing(ctx context.Context, r *recipe) (keys []string, err error) {
	lacks := func(reference string) bool {
		if err != nil {
			return false
		}
		var has bool
		has, err = w.has(ctx, reference)
		return !has
	}
	var visit func(r *recipe)
	visit = func(r *recipe) {
		if r == nil || r.parent == nil || slices.Contains(keys, r.key()) || !lacks(r.tag) {
			return
		}
		keys = append(keys, r.key())
		visit(r.parent)
		if r.unless == "" {
			visit(r.source)
		}
		if r.guest && !w.builder.hasGuest() {
			keys = append(keys, guestStep)
		}
		if r.dockerfile == installerName && lacks(w.options.MicromambaImage) {
			keys = append(keys, w.options.MicromambaImage)
		}
	}
	visit(r)
	return keys, err
}

// key stands for the step that builds r. Unlike the tag, it is known before the root is pulled.
func (r *recipe) key() string {
	if r.parent == nil {
		return r.tag
	}
	return fmt.Sprintf("%s %q", r.parent.key(), r.name+" "+r.title)
}

// expect announces keys in place of those that were announced before.
func (w *work) expect(keys []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.progress.expect(w.expected, keys)
	w.expected = slices.Clone(keys)
}

func (w *work) expectAlso(keys []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.progress.expect(nil, keys)
	w.expected = append(w.expected, keys...)
}

// together runs tasks side by side to their end. It returns the failure that stopped the work, not one that followed from it.
func (w *work) together(ctx context.Context, tasks ...func() error) error {
	var group sync.WaitGroup
	for _, task := range tasks {
		group.Go(func() {
			if err := problem.Guard(task); err != nil {
				w.cancel(err)
			}
		})
	}
	group.Wait()
	return context.Cause(ctx)
}

func (w *work) once(name string, task func() error) error {
	w.mu.Lock()
	if w.tasks[name] == nil {
		w.tasks[name] = sync.OnceValue(task)
	}
	task = w.tasks[name]
	w.mu.Unlock()
	return task()
}

// image builds r, and first what it is made from, as far as they are missing.
func (w *work) image(ctx context.Context, r *recipe) error {
	return w.once("image "+r.tag, func() error {
		if r.parent == nil {
			return w.builder.checkFit(ctx, r)
		}
		if has, err := w.has(ctx, r.tag); has || err != nil {
			return err
		}
		needed := *r
		needs := []func() error{func() error { return w.image(ctx, r.parent) }}
		if r.source != nil {
			needs = append(needs, func() (err error) {
				needed.source, err = w.source(ctx, r)
				return err
			})
		}
		if r.guest {
			needs = append(needs, func() error { return w.guest(ctx) })
		}
		if r.dockerfile == installerName {
			needs = append(needs, func() error { return w.micromamba(ctx) })
		}
		if err := w.together(ctx, needs...); err != nil {
			return err
		}
		title := "building the image for " + r.title
		if r.access == mirrored {
			title = "downloading " + r.title
		}
		return w.take(ctx, task{
			key: r.key(), makes: r.tag, title: title, heavy: true,
			isMade: func() (bool, error) { return w.has(ctx, r.tag) },
			run:    func(output func(string)) error { return w.builder.build(ctx, w.options, needed, output) },
		})
	})
}

// source builds the download that r copies. It returns nil if r's parent turns out to have no need of it.
func (w *work) source(ctx context.Context, r *recipe) (*recipe, error) {
	if r.unless != "" {
		if err := w.image(ctx, r.parent); err != nil {
			return nil, err
		}
		printed, err := w.builder.engine.AskImage(ctx, "image-"+rand.Text()[:8], r.parent.tag, "{ "+r.unless+"; } >/dev/null && echo yes")
		if err != nil {
			return nil, problem.Wrap(err, "cannot run sh in "+r.parent.tag, "Use an image that has it.")
		}
		if printed == "yes\n" {
			return nil, nil
		}
		keys, err := w.missing(ctx, r.source)
		if err != nil {
			return nil, err
		}
		w.expectAlso(keys)
	}
	return r.source, w.image(ctx, r.source)
}

func (w *work) has(ctx context.Context, reference string) (bool, error) {
	id, err := w.builder.engine.ImageID(ctx, reference)
	return id != "", err
}

func (w *work) micromamba(ctx context.Context) error {
	return w.pull(ctx, w.options.MicromambaImage, "FORGE_MICROMAMBA_IMAGE")
}

// pull fetches an image that forge does not build, if it is missing. setting is what names it.
func (w *work) pull(ctx context.Context, reference, setting string) error {
	return w.once("pull "+reference, func() error {
		err := w.take(ctx, task{
			key: reference, makes: reference, title: "pulling " + reference,
			isMade: func() (bool, error) { return w.has(ctx, reference) },
			run:    func(output func(string)) error { return w.builder.engine.Pull(ctx, reference, output) },
		})
		if err == nil {
			return nil
		}
		remedy := "Check the engine's network and proxy, pull it yourself with `docker pull`, or name another image in " + setting + ". "
		return problem.Wrap(err, "cannot pull "+reference, strings.TrimSpace(remedy+problem.From(err).Remedy))
	})
}

func (w *work) guest(ctx context.Context) error {
	return w.once(guestStep, func() error {
		return w.take(ctx, task{
			key: guestStep, makes: guestStep, title: "compiling the in-container helper",
			isMade: func() (bool, error) { return w.builder.hasGuest(), nil },
			run:    func(func(string)) error { return w.builder.compileGuest(ctx, w.options.Go) },
		})
	})
}

// task is one step. What it makes is there whole or not at all, which is how a later run knows where to go on.
type task struct {
	key, makes, title string
	// heavy limits how many run at once.
	heavy  bool
	isMade func() (bool, error)
	run    func(output func(line string)) error
}

// take runs a task, unless its result exists or another command makes it in the meantime.
func (w *work) take(ctx context.Context, t task) (err error) {
	if made, err := t.isMade(); made || err != nil {
		w.progress.expect([]string{t.key}, nil)
		return err
	}
	step := w.progress.queue(t.title)
	defer func() { w.progress.end(step, t.key, err == nil) }()
	making := w.builder.making(t.makes)
	if err := making.Acquire(ctx, 1); err != nil {
		return err
	}
	defer making.Release(1)
	if made, err := t.isMade(); made || err != nil {
		return err
	}
	if t.heavy {
		if err := w.builder.slots.Acquire(ctx, 1); err != nil {
			return err
		}
		defer w.builder.slots.Release(1)
	}
	return t.run(w.progress.start(step, t.key))
}
