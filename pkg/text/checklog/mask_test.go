package checklog

import (
	"slices"
	"strings"
	"testing"
)

func TestASecretIsMaskedHoweverItArrives(t *testing.T) {
	secrets := []string{"A=hunter2", "B=hunter2-long", "C=longer", "KEY=one\r\ntwo\r\n", "EMPTY=", "D=ask"}
	for output, want := range map[string]string{
		"hunter2 hunter2-long hunter": "[masked A] [masked B] hunter",
		"hunter2-longer.":             "[masked B][masked C].",
		"one\r\ntwo, one\ntwo":        "[masked KEY], [masked KEY]",
		"hun\x1b[31mter2":             "[masked A]",
		"nothing to hide":             "nothing to hide",
	} {
		for size := range len(output) {
			log := NewMasked(secrets)
			for frame := range slices.Chunk([]byte(output), size+1) {
				log.Add(frame)
			}
			if got := log.End(); got != want || log.Size() != int64(len(output)) {
				t.Errorf("%q in frames of %d gave %q", output, size+1, got)
			}
		}
	}
}

func TestNoPartOfASecretShowsAtACut(t *testing.T) {
	const secret = "0000-ZZZZZZZZ-ZZZZZZZZ"
	log := NewMasked([]string{"S=" + secret})
	log.Add([]byte(strings.Repeat("x", Kept/4-15) + secret + strings.Repeat("y", Kept) + secret + strings.Repeat("y", Kept*3/4-15)))
	if got := log.End(); strings.Contains(got, "Z") || !strings.Contains(got, "left out") {
		t.Error("a part of the secret shows, or nothing was cut")
	}
}
