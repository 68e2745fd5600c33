package docker

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/go-units"

	"forge/pkg/text/problem"
)

// noLogin is an empty one, encoded. Some engines refuse a push without the header.
const noLogin = "e30="

// Push gives a registry the engine's image local, under the name remote, with the user's login for that registry.
// It leaves a name alone that the registry already has, as many refuse to change a tag. begin is called unless it does so.
func (e *Engine) Push(ctx context.Context, local, remote string, begin func(), report func(line string)) error {
	named, err := reference.ParseNormalizedNamed(remote)
	if err != nil {
		return err
	}
	has, login := e.registryHas(ctx, named, remote)
	if has {
		return nil
	}
	begin()
	earlier, err := e.ImageID(ctx, remote)
	if err == nil {
		err = e.client.ImageTag(ctx, local, remote)
	}
	if err != nil {
		return err
	}
	// The name goes back to what it was. As a second one, it would keep the image's disk from `forge prune`.
	defer func() {
		if ctx := context.WithoutCancel(ctx); earlier == "" {
			_, _ = e.client.ImageRemove(ctx, remote, image.RemoveOptions{})
		} else {
			_ = e.client.ImageTag(ctx, earlier, remote)
		}
	}()
	messages, err := e.client.ImagePush(ctx, remote, image.PushOptions{RegistryAuth: cmp.Or(login.header, noLogin)})
	if err == nil {
		err = followPush(messages, report)
	}
	if err != nil {
		return problem.Classed(err, problem.New(err.Error(), login.pushRemedy(named)))
	}
	return nil
}

// registryHas is also false if the engine cannot tell, as Podman cannot. It then returns the user's login for the repository.
// That is only the second try, because a keychain may wait for a person.
func (e *Engine) registryHas(ctx context.Context, repository reference.Named, name string) (bool, login) {
	const timeout = 15 * time.Second
	ask := func(auth string) bool {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		_, err := e.client.DistributionInspect(ctx, name, auth)
		return err == nil
	}
	if ask("") {
		return true, login{}
	}
	found := findLogin(ctx, loginFiles(os.Getenv), repository)
	return found.header != "" && ask(found.header), found
}

// pushRemedy cannot know that the login was the cause: engines and registries have no one way to say so.
func (l login) pushRemedy(image reference.Named) string {
	command := "`docker login " + l.host + "`"
	switch {
	case l.header != "":
		return fmt.Sprintf("Check that your login in %s may push to %s, or renew it with %s.", l.file, image.Name(), command)
	case l.fault != nil:
		return fmt.Sprintf("No login was sent: %v. Mend that, or log in with %s.", l.fault, command)
	}
	return "No login was sent. If the registry needs one, log in with " + command + "."
}

// followPush reports the sum of the layers, which travel side by side.
func followPush(messages io.ReadCloser, report func(line string)) error {
	sent := map[string]int64{}
	var total int64
	return readMessages(messages, func(m message) {
		if more := m.ProgressDetail.Current - sent[m.ID]; more > 0 {
			sent[m.ID], total = m.ProgressDetail.Current, total+more
			report(units.HumanSizeWithPrecision(float64(total), 3) + " sent")
		}
	})
}
