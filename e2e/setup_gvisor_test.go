package e2e

import "testing"

func TestSetUpGVisor(t *testing.T) {
	t.Parallel()
	i := onOwnEngine(t, "gvisor")
	i.env = append(i.env, "FORGE_OCI_RUNTIME=runsc")
	setUpSuite(t, setUp{install: i, said: []string{"cannot be measured from inside: CPU, processes"}, running: func(p promoter) {
		contains(p, p.agentRuns("dmesg"), "Starting gVisor")
		lacks(p, p.agent("true", "--service", "redis").exits(125, "services cannot run with the runtime runsc", "--service none").stderr, "downloading")
		checks := map[string]string{}
		for _, check := range decode[struct{ Name, State string }](p.with("FORGE_AGENT=shell").forge("doctor", "--json").exits(0)) {
			checks[check.Name] = check.State
		}
		equal(p, "the doctor's findings", checks["privileges"]+" "+checks["network"]+" "+checks["limits"], "ok ok warning")
	}})
}
