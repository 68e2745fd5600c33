package ssh

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/text/problem"
)

func TestDestinationsAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"gpu": "ssh gpu", "me@gpu.example": "ssh me@gpu.example", "me@gpu:2222": "ssh -p 2222 me@gpu", "SSH://gpu_1/": "ssh gpu_1",
		"me@corp.example@gpu": "ssh me@corp.example@gpu", "[2001:db8::1]:22": "ssh -p 22 2001:db8::1",
		"": "", "-oProxyCommand=id": "", "-l@gpu": "", "me@-gpu": "", "gpu -A": "", "gpu;id": "", "$(id)": "", "gpu\n": "", "%h": "",
		"gpu:0": "", "gpu:65536": "", "me:secret@gpu": "", "https://gpu": "", "gpu/path": "",
	} {
		got := ""
		if to, err := Parse(text); err == nil {
			got = to.Command()
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestWhatIsAcceptedIsOnePlainWordAfterTheOptions(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"gpu", "me", "@", "-", ":", "22", "ssh://", "[", "]", "::1", " ", "'", "`", "%", "/", ".", "\n"})
	rapid.Check(t, func(t *rapid.T) {
		to, err := Parse("gpu"[:rapid.IntRange(0, 1).Draw(t, "lead")] + strings.Join(rapid.SliceOfN(pieces, 0, 4).Draw(t, "pieces"), ""))
		if err != nil {
			return
		}
		if again, err := Parse(to.String()); again != to {
			t.Fatalf("%v reads back as %v: %v", to, again, err)
		}
		args := to.arguments("true", false)
		rest := args[slices.Index(args, "--")+1:]
		if len(rest) != 2 || rest[0][0] == '-' || strings.Contains(rest[0], "@-") || strings.ContainsAny(rest[0], " '`%/\n[]") {
			t.Fatalf("ssh is given %q", rest)
		}
	})
}

func TestOnlyAnOutageIsWorthWaitingFor(t *testing.T) {
	for said, remedy := range map[string]string{
		"ssh: connect to host gpu port 22: Connection refused": "Check that it is on", "": "Check that it is on",
		"me@gpu: Permission denied (publickey).": "ssh-add", "Host key verification failed.": "check the key",
	} {
		err := explain(Destination{host: "gpu"}, exitOwn, said)
		if !strings.Contains(problem.From(err).Remedy, remedy) || errors.Is(err, ErrUnreachable) != strings.HasSuffix(remedy, "is on") {
			t.Errorf("%q gives %+v", said, problem.From(err))
		}
	}
}
