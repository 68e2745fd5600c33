package checkpoint_test

import (
	"strings"
	"testing"

	"forge/pkg/api/guestapi"
	"forge/pkg/git/lfs"
)

const withLFS = `echo '*.bin filter=lfs -text' >.gitattributes; git add .; git commit -qm lfs`

// wantCarried checks that the forge has the content of the pointer that the last checkpoint has at spec.
func (s *session) wantCarried(spec, content string) {
	s.T.Helper()
	p, _ := lfs.Parse(s.Forge.Sh(`git cat-file blob "$1"`, spec))
	if got := s.Forge.Sh(`git cat-file blob "refs/forge/s/lfs/$1:content"`, p.OID); got != content {
		s.T.Fatalf("%s stands for %.50q, want %.50q", spec, got, content)
	}
}

func TestLFSContentIsSavedWithItsPointers(t *testing.T) {
	s := beginAfter(parallel(t), withLFS)
	s.wantNothingToSave()
	s.Sh(`echo committed >a.bin; git add .; git commit -qm a; echo loose >b.bin; seq 400000 >large.bin`)
	s.save()
	s.wantCarried("saved^:a.bin", "committed")
	s.wantCarried("saved:b.bin", "loose")
	s.wantCarried("saved:large.bin", s.Sh(`seq 400000`))
	s.Expect(`find .git/lfs -type f -size +1000k; ls .git/lfs/forge-outgoing; git status --porcelain`, "?? b.bin", "?? large.bin")

	s.Sh(`echo edited >b.bin; git add .; git commit -qm rest`)
	if saved := s.save(); len(s.dropped) > 0 || s.waiting > 0 || saved.Note+saved.Warning != "" {
		t.Fatalf("saved %+v, with %d waiting and %v dropped", saved, s.waiting, s.dropped)
	}
	s.wantCarried("saved:b.bin", "edited")

	s.Sh(`rm -rf .git; echo rescued >b.bin`)
	s.save()
	s.wantCarried("saved:b.bin", "rescued")
}

func TestMuchLFSContentWaitsForACallOfItsOwn(t *testing.T) {
	s := beginAfter(parallel(t), withLFS)
	s.Sh(`for n in $(seq 205); do echo $n >$n.bin; done; git add .; git commit -qm many`)
	if s.save(); s.waiting != 105 {
		t.Fatalf("%d wait", s.waiting)
	}
	last := s.last
	s.saveWith(func(request *guestapi.SaveRequest) { request.Large = true })
	s.last = last
	if saved := s.save(); s.waiting != 0 || saved.Note != "" {
		t.Fatalf("saved %+v, with %d waiting", saved, s.waiting)
	}
	s.Forge.Expect(`git for-each-ref refs/forge/s/lfs | grep -c .`, "205")
}

func TestLFSContentThatTheForgeRefusesIsNotCalledSaved(t *testing.T) {
	s := beginAfter(parallel(t), withLFS)
	s.Forge.Sh(`mkdir hooks; printf '#!/bin/sh\n! grep -q /lfs/' >hooks/pre-receive; chmod +x hooks/pre-receive`)
	s.Sh(`echo content >a.bin`)
	if saved := s.save(); !strings.Contains(saved.Warning, "git-lfs content is not saved") {
		t.Fatalf("saved %+v", saved)
	}
	// A crash cuts the stored copy short. The file itself is still whole.
	s.Sh(`: >$(find .git/lfs/objects -type f)`)
	s.Forge.Sh(`rm hooks/pre-receive`)
	if saved := s.save(); saved.Warning != "" {
		t.Fatalf("saved %+v", saved)
	}
	s.wantCarried("saved:a.bin", "content")
}
