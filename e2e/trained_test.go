package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"forge/e2e/internal/realollama"
)

// trainedWeights returns the folder of the model's files, which the rig downloads once.
func trainedWeights(t *testing.T) string {
	t.Helper()
	script := exec.Command("bash", "-euc", `rig=$(./up trained); eval "$rig"; echo "$E2E_TRAINED"`)
	script.Stderr = os.Stderr
	printed, err := script.Output()
	must(t, err)
	return strings.TrimSpace(string(printed))
}

// No reply is scripted here.
func TestTrainedModelTakesAiderFromATaskToAPR(t *testing.T) {
	t.Parallel()
	ollama := realollama.Start(t)
	ollama.AddTrained(t, trainedWeights(t))
	u := common.inRepository(t).with("OLLAMA_HOST=" + ollama.URL()).commits(map[string]string{"greet.py": greeter})

	began := time.Now()
	u.forge("--agent", "aider", "--model", realollama.TrainedModel, "--name", "trained", "-p", `In greet.py, change "hello" to "goodbye".`).exits(0, "PR #1")
	t.Logf("the session took %s", time.Since(began).Round(time.Second))
	u.forge("review", "1").exits(0, "1 file, +1 -1", `-    return "hello"`, `+    return "goodbye"`)
	u.wasRefusedNothing("trained")

	requests := u.record("trained", "model")
	if len(requests) == 0 {
		t.Error("the record has no request to the model")
	}
	for _, request := range requests {
		t.Logf("%d tokens in, %d out", request.InputTokens, request.OutputTokens)
		if request.Estimated || request.InputTokens == 0 || request.OutputTokens == 0 {
			t.Errorf("Ollama's counts are missing from %+v", request)
		}
	}
}

// The model is too small for any score to be expected of it.
func TestTrainedModelGetsAScore(t *testing.T) {
	t.Parallel()
	ollama := realollama.Start(t)
	ollama.AddTrained(t, trainedWeights(t))
	u := common.inRepository(t).with("OLLAMA_HOST="+ollama.URL(), "FORGE_CHECK=sh tests/greet")
	u.commits(map[string]string{"greet.py": greeter, "tests/greet": "grep -q hello greet.py\n"})
	u.sh(`echo 'grep -q goodbye greet.py' >> tests/greet; sed -i 's/"hello"/"hello and goodbye"/' greet.py
		git commit -qam 'In greet.py, change "hello" to "hello and goodbye"'`)

	got := decode[score](u.forge("eval", "--json", "--agent", "aider", "--model", realollama.TrainedModel).exits(0, "only 1 of the 10"))[0]
	t.Logf("%+v", got)
	if got.Tasks != 1 || got.InputTokens == 0 || got.OutputTokens == 0 || got.Seconds == 0 {
		t.Error("the score lacks its task, its tokens or its time")
	}
}
