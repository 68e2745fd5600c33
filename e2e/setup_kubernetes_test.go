package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// node is a real Kubernetes, in a network of its own. Its user is the administrator.
type node struct {
	*user
	folder, program string
	// registry is a private one, which the node reaches.
	registry string
	// firewall takes nft commands for the node's network.
	firewall io.Writer
}

func startNode(t *testing.T) node {
	t.Helper()
	n := node{folder: serverFolder(t), registry: serveRegistry(t)}
	_, registryPort, _ := strings.Cut(n.registry, ":")
	var log strings.Builder
	cmd := exec.Command("rig/kubernetes", n.folder, fmt.Sprint(closedPort(t)), registryPort)
	cmd.Stderr = &log
	input, err := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	must(t, errors.Join(err, outputErr, cmd.Start()))
	t.Cleanup(func() {
		if err := errors.Join(input.Close(), cmd.Wait()); err != nil {
			t.Errorf("the node: %v\n%s", err, &log)
		}
	})
	programs, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)
	n.user, n.firewall = common.inFolder(t, "admin").with(n.as("admin")), input
	n.program = filepath.Join(strings.TrimSpace(programs), "kubectl")
	return n
}

func (n node) as(name string) string { return "KUBECONFIG=" + filepath.Join(n.folder, name+".yaml") }

func (n node) kubectl(args ...string) string {
	n.Helper()
	return n.run(n.program, append([]string{"--namespace", "forge"}, args...)...).exits(0).out()
}

// allowPulls does what docs/kubernetes.md says for a private registry.
func (n node) allowPulls() {
	n.Helper()
	n.kubectl("create", "secret", "docker-registry", "registry",
		"--docker-server", n.registry, "--docker-username", "tester", "--docker-password", registryPassword)
	n.kubectl("patch", "serviceaccount", "default", "--patch", `{"imagePullSecrets": [{"name": "registry"}]}`)
}

// enforce stands in for a policy plugin: it does what deploy/kubernetes/policy.yaml says, as a pod's labels change.
func (n node) enforce() {
	n.Helper()
	_, err := fmt.Fprintln(n.firewall, `table ip seal { set probing { type ipv4_addr; };`,
		`chain forward { type filter hook forward priority 0; policy drop; ct state established accept; ip saddr @probing tcp dport 7438 accept; };`,
		`chain input { type filter hook input priority 0; iifname != lo drop; }; }`)
	watch := n.command(n.program, "get", "pods", "--namespace", "forge", "--watch", "--output", `jsonpath={.status.podIP} {.metadata.labels.forge\.probe}{"\n"}`)
	changes, pipeErr := watch.StdoutPipe()
	must(n, errors.Join(err, pipeErr, watch.Start()))
	go func() {
		for lines := bufio.NewScanner(changes); lines.Scan(); {
			if address, probing, _ := strings.Cut(lines.Text(), " "); probing == "true" {
				_, _ = fmt.Fprintf(n.firewall, "add element ip seal probing { %s }\n", address)
			} else if address != "" {
				_, _ = fmt.Fprintf(n.firewall, "add element ip seal probing { %s }; delete element ip seal probing { %[1]s }\n", address)
			}
		}
		_ = watch.Wait()
	}()
}

func TestSetUpKubernetes(t *testing.T) {
	t.Parallel()
	n, install := startNode(t), newInstall(t)
	install.env = append(install.env, "FORGE_RUNTIME=kubernetes", "FORGE_AGENT_MEM_LIMIT=512m", n.as("member"), "XDG_RUNTIME_DIR="+install.home)
	u := install.inRepository(t)
	noPods := func() {
		eventually(t, "no pod is left", func() bool { return n.kubectl("get", "pods", "--output", "name") == "" })
	}

	u.with(n.as("missing")).agent("true").exits(125, "missing.yaml is missing", "KUBECONFIG")
	u.with(n.as("admin")).agent("true").exits(125, "no NetworkPolicy that denies", "kubectl apply -k deploy/kubernetes")
	manifests, err := filepath.Abs("../deploy/kubernetes")
	must(t, err)
	n.kubectl("apply", "--kustomize", manifests)
	u.with(n.as("stranger")).agent("true").exits(125, "RBAC", `cannot list resource "pods"`, "bind its role")
	n.kubectl("create", "clusterrole", "reader", "--verb", "list", "--resource", "pods")
	n.kubectl("create", "rolebinding", "reader", "--clusterrole", "reader", "--user", "stranger")
	u.with(n.as("stranger")).agent("true").exits(125, "RBAC does not let you create pods", "create pods/exec", "bind its role")
	u.with("FORGE_KUBE_RUNTIME_CLASS=absent").agent("true").exits(125, `RuntimeClass "absent" not found`, "FORGE_KUBE_RUNTIME_CLASS")
	u.with("FORGE_OCI_RUNTIME=runsc").agent("true").exits(125, "FORGE_KUBE_RUNTIME_CLASS")
	u.with("FORGE_KUBE_WAIT=0").agent("true", "--memory", "4000g").exits(125, "no node can take the pod", "Insufficient memory", "--memory")
	u.agent("true").exits(125, "does not have the image", "FORGE_KUBE_REGISTRY")

	install.env = append(install.env, "FORGE_KUBE_REGISTRY="+n.registry+"/team")
	u = install.inRepository(t)
	image := n.registry + "/team/sandbox-shell"
	u.agent("true").exits(125, "cannot push "+image, "log in with `docker login "+n.registry+"`")
	logInToRegistry(u, n.registry)
	u.agent("true").exits(125, "pushing "+image, "the cluster cannot pull "+image, "a pull secret")
	equal(t, "the names that the pushes left on the engine", u.docker("image", "ls", "--quiet", image), "")
	n.allowPulls()

	refused := u.agent("echo the-agent-ran").exits(125, "does not enforce NetworkPolicy", "no agent was started", "Calico")
	lacks(t, refused.stdout, "the-agent-ran")
	lacks(t, refused.stderr, "pushing")
	equal(t, "the sessions after the refusals", len(u.sessions()), 0)

	n.enforce()
	n.typing(`{"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "plain"}, "handler": "runc"}`).run(n.program, "create", "--filename", "-").exits(0)
	install.env = append(install.env, "FORGE_KUBE_RUNTIME_CLASS=plain")
	u = install.inRepository(t)
	t.Run("an evicted pod resumes from its last checkpoint", func(t *testing.T) {
		u := promoter{user: u}.during(t)
		u.agent("echo kept > kept.txt; sleep 3600", "-d", "--name", "Evicted_1").exits(0)
		u.inside("Evicted_1", "until test -s kept.txt; do sleep 0.1; done").exits(0)
		u.forge("checkout", "Evicted_1").exits(0)
		pod := u.session("Evicted_1").Container
		n.typing(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "`+pod+`"}}`).
			run(n.program, "create", "--raw", "/api/v1/namespaces/forge/pods/"+pod+"/eviction", "--filename", "-").exits(0)
		eventually(t, "the session has ended", func() bool { return u.session("Evicted_1").State != "running" })
		// The second run kills its own container, and leaves work that cannot be saved. The pod keeps it.
		u.forge("resume", "Evicted_1", "--", "bash", "-c", "cat kept.txt > again.txt; mv ~/project ~/moved; kill -KILL -1").exits(137, "was lost", "NOT SAVED")
		onEngine := u.with("FORGE_RUNTIME=docker")
		onEngine.forge("stop", "Evicted_1").exits(1, "is on kubernetes:", "FORGE_RUNTIME")
		onEngine.forge("checkout", "Evicted_1").exits(0, "this is the last checkpoint")
		u.forge("resume", "Evicted_1", "-d", "--", "sleep", "600").exits(0)
		u.inside("Evicted_1", "mv moved project").exits(0)
		equal(t, "the work", u.checkedOut("Evicted_1", "again.txt"), "kept")
		n.kubectl("delete", "pod", pod, "--wait=false")
	})

	t.Run("a service is a sealed container of the pod", func(t *testing.T) {
		serviceIsSealed(promoter{user: u}.during(t), []string{"eth0"})
	})
	setUpSuite(t, setUp{install: install, interfaces: []string{"eth0"}, running: func(p promoter) {
		equal(p, "the pod", n.kubectl("get", "pod", p.session(p.running).Container, "--output",
			`jsonpath={.spec.runtimeClassName} {.spec.automountServiceAccountToken} {.spec.containers[0].resources.limits} [{.metadata.labels.forge\.probe}]`),
			`plain false {"cpu":"2","memory":"512Mi"} []`)
		p.inside(p.running, "cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes || true; cat ~/.npmrc; grep Seccomp: /proc/self/status; df -m --output=size,target /tmp").
			exits(0, "536870912", "prefix=", "Seccomp:\t2", "256 /tmp")
		suiteSecrets(p, []string{registryPassword, encodedLogin(registryPassword)}, "no-key-needed")
		p.killSupervisor()
		p.with("FORGE_RUNTIME=docker").agent("true").exits(125, "sessions are running on kubernetes:", "FORGE_RUNTIME")
		p.inside(p.running, "git fetch").exits(0)
		// The suite's stop must save the work all the same.
		p.inside(p.running, "cat /dev/zero > /tmp/full").exits(1, "No space left")
	}})
	noPods()
	holdsNoRegistryLogin(u)
}
