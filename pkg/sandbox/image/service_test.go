package image

import (
	"testing"

	"forge/pkg/model"
	"forge/pkg/sandbox"
)

func TestAServicesOriginIsWhatTheUserHasChosen(t *testing.T) {
	const old, current = "registry.test/db:13", "registry.test/db:17"
	fake := &fakeEngine{images: map[string]string{old: "a", current: "b"}}
	b := fake.builder(t)
	build := func(image string) sandbox.Sidecar {
		t.Helper()
		built, err := b.Service(t.Context(), model.ImageOptions{}, model.Service{Name: "db", Image: image, Command: []string{"db"}}, fake)
		if err != nil {
			t.Fatal(err)
		}
		return built.Container
	}
	first := build(current)
	if other := build(old); other.Origin == first.Origin {
		t.Errorf("two images have the origin %q", first.Origin)
	}
	fake.mu.Lock()
	fake.images[current] = "updated"
	fake.mu.Unlock()
	if rebuilt := build(current); rebuilt.Image == first.Image || rebuilt.Origin != first.Origin {
		t.Errorf("%+v is built again as %+v", first, rebuilt)
	}
}
