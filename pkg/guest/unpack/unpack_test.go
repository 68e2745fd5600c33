package unpack_test

import (
	"bytes"
	"io"
	"testing"
	"testing/iotest"

	"forge/pkg/api/guestapi"
	"forge/pkg/guest/unpack"
	"forge/pkg/model"
	"forge/pkg/workstation/workspace"
	"forge/pkg/workstation/workspace/repotest"
)

func TestAStreamIsTakenWholeOrNotAtAll(t *testing.T) {
	top := repotest.New(t)
	user := top.Repo("user")
	user.Sh(`git clone -q . ../lib; git submodule -q add ../lib; head -c 200000 /dev/urandom >large`)
	repo, err := workspace.Open(t.Context(), user.Path)
	repotest.Check(t, err)
	snapshot, err := repo.Snapshot(t.Context(), workspace.Options{})
	repotest.Check(t, err)
	defer func() { repotest.Check(t, snapshot.Close()) }()
	var pack, extras, outside bytes.Buffer
	repotest.Check(t, snapshot.WritePack(t.Context(), nil, &pack))
	repotest.Check(t, snapshot.WriteExtras(t.Context(), &extras))
	prepare := func(described *model.Extras, stream io.Reader) (repotest.Dir, error) {
		dir := top.Fresh(t)
		checkout := guestapi.Checkout{Dir: dir.Path, Commit: snapshot.Commit, Base: "HEAD", Branch: "-x", Extras: described}
		return dir, unpack.Checkout(t.Context(), checkout, "unused", bytes.NewReader(pack.Bytes()), stream)
	}

	dir, err := prepare(snapshot.Extras, iotest.HalfReader(bytes.NewReader(extras.Bytes())))
	repotest.Check(t, err)
	repotest.Same(t, dir.Contents(false), user.Contents(false))
	for _, length := range []int{0, 2, 6, extras.Len() / 2, extras.Len() - 4, extras.Len() - 1} {
		if _, err := prepare(snapshot.Extras, bytes.NewReader(extras.Bytes()[:length])); err == nil {
			t.Errorf("%d bytes of %d made a checkout", length, extras.Len())
		}
	}
	repotest.Check(t, unpack.WriteSection(&outside, unpack.Section{Commit: snapshot.Commit, Path: "../outside"}, func(io.Writer) error { return nil }))
	if _, err := prepare(&model.Extras{Submodules: 1}, &outside); err == nil {
		t.Error("a submodule outside the checkout was taken")
	}
	top.Sh(`test ! -e outside`)
}
