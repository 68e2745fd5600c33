package kube

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"forge/pkg/sandbox"
	"forge/pkg/text/problem"
)

const (
	// startTimeout covers the pull of a large image.
	startTimeout = 10 * time.Minute
	pollInterval = 200 * time.Millisecond
)

// Run starts a sandbox, on its volume if it has one, and returns its pod's name once the pod is shown to be cut off.
func (c *Cluster) Run(ctx context.Context, spec sandbox.Spec) (string, error) {
	conn := c.current.Load()
	if wanted := spec.Limits.Runtime; wanted != "" && wanted != sandbox.DefaultRuntime && conn.Target.RuntimeClass == "" {
		return "", problem.New("FORGE_OCI_RUNTIME asks for "+wanted+", and a pod gets its runtime from a RuntimeClass",
			"Name the cluster's in FORGE_KUBE_RUNTIME_CLASS, or set FORGE_OCI_RUNTIME to none.")
	}
	if err := conn.checkPolicies(ctx, c.labels("sandbox"), c.labels("canary")); err != nil {
		return "", err
	}
	pod, err := conn.get(ctx, c.podName(spec.Name))
	if err == nil && !alive(pod) {
		pod, err = conn.replace(ctx, pod, c.sandboxPod(conn.Target, spec))
	}
	if err == nil {
		err = checkKeptSidecars(pod, spec)
	}
	if err != nil {
		return "", err
	}
	canary, err := conn.create(ctx, c.canaryPod(conn.Target, pod, spec.Image))
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.delete(context.WithoutCancel(ctx), canary.Name) }()
	if err := c.Reopen(ctx, spec); err != nil {
		return "", err
	}
	if canary, err = c.awaitRunning(ctx, canary.Name, allRun); err != nil {
		return "", err
	}
	// The wait may have been long, and admission may have added a label that another policy selects.
	if pod, err = c.awaitRunning(ctx, pod.Name, allRun); err != nil {
		return "", err
	}
	c.noteRunning(conn.Target, spec)
	delete(pod.Labels, probeLabel)
	if err := conn.checkPolicies(ctx, pod.Labels, canary.Labels); err != nil {
		return "", err
	}
	return pod.Name, conn.proveSealed(ctx, pod.Name, canary)
}

// Reopen waits for a sandbox's next container. It tests no seal, so outside Run it is only for saving the work.
func (c *Cluster) Reopen(ctx context.Context, spec sandbox.Spec) error {
	used, _ := c.inUse.Load(spec.Name)
	ended, _ := used.(string)
	pod, err := c.awaitRunning(ctx, c.podName(spec.Name), func(pod *core.Pod) bool { return runningID(pod) != ended })
	if err != nil {
		return err
	}
	c.inUse.Store(spec.Name, runningID(pod))
	if ended != "" {
		// A pod's /tmp outlasts its container, and a save needs room there. If none can be made, the save says so.
		_, _ = c.current.Load().guest(ctx, pod.Name, "tidy")
	}
	return nil
}

// replace creates a pod, once old, if there is one, has given up the name.
func (c *Connection) replace(ctx context.Context, old, pod *core.Pod) (*core.Pod, error) {
	if old != nil {
		err := c.delete(ctx, old.Name)
		if err == nil {
			_, err = c.await(ctx, old.Name, time.Minute, func(found *core.Pod) (bool, error) { return found == nil, nil })
		}
		if errors.Is(err, errTimeout) {
			err = problem.New("the earlier pod "+old.Name+" does not end", "If its node is gone for good, run `"+c.kubectl("delete pod --force "+old.Name)+"`.")
		}
		if err != nil {
			return nil, err
		}
	}
	return c.create(ctx, pod)
}

func (c *Connection) create(ctx context.Context, pod *core.Pod) (*core.Pod, error) {
	// The cluster finishes a request that was cancelled, and its pod would then escape the clean-up.
	ctx, made := context.WithoutCancel(ctx), new(core.Pod)
	err := c.pods("POST").Body(pod).Do(ctx).Into(made)
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		return nil, problem.Wrap(err, "the cluster refused the pod",
			"Check FORGE_KUBE_RUNTIME_CLASS, and the namespace's quota and admission rules against --memory and --cpus.")
	} else if err != nil {
		return nil, c.explain(err)
	}
	if added := altered(pod, made); added != "" {
		return nil, errors.Join(problem.New("the cluster adds "+added+" to each pod, so a sandbox would not be sealed",
			"Turn off the injection of sidecars and credentials in the namespace "+c.Target.Namespace+"."), c.delete(ctx, made.Name))
	}
	return made, nil
}

var errTimeout = errors.New("the wait ran out")

// await returns a pod as soon as done accepts it. To done, a pod that does not exist is nil.
func (c *Connection) await(ctx context.Context, name string, limit time.Duration, done func(*core.Pod) (bool, error)) (*core.Pod, error) {
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); time.Sleep(pollInterval) {
		pod, err := c.get(ctx, name)
		if err != nil {
			return nil, err
		}
		if finished, err := done(pod); finished || err != nil {
			return pod, err
		}
	}
	return nil, errTimeout
}

// awaitRunning waits until the pod's own container runs, and the pod is as wanted.
func (c *Cluster) awaitRunning(ctx context.Context, name string, wanted func(*core.Pod) bool) (*core.Pod, error) {
	conn, began := c.current.Load(), time.Now()
	pod, err := conn.await(ctx, name, startTimeout+conn.Target.ScheduleTimeout, func(pod *core.Pod) (bool, error) {
		if runningID(pod) != "" && wanted(pod) && len(pod.Status.PodIPs) > 0 {
			return true, nil
		}
		return false, c.obstacle(name, pod, time.Since(began) > conn.Target.ScheduleTimeout)
	})
	if errors.Is(err, errTimeout) {
		err = problem.New("the pod "+name+" did not start in time", "See why with `"+conn.kubectl("events --for pod/"+name)+"`.")
	}
	return pod, err
}

// obstacle explains why a pod will not start. It is nil while the pod still may.
func (c *Cluster) obstacle(name string, pod *core.Pod, overdue bool) error {
	events := "See why with `" + c.current.Load().kubectl("events --for pod/"+name) + "`, and try again."
	if pod == nil {
		return problem.New("the pod "+name+" was deleted before it started", events)
	} else if !alive(pod) {
		return problem.New(fmt.Sprintf("the pod %s ended before it started: %s %s", name, pod.Status.Reason, pod.Status.Message), events)
	}
	for _, condition := range pod.Status.Conditions {
		if overdue && condition.Type == core.PodScheduled && condition.Status == core.ConditionFalse {
			return problem.New("no node can take the pod: "+condition.Message,
				fmt.Sprintf("Ask for less with --memory, free or add a %s node, or wait longer with FORGE_KUBE_WAIT.", pod.Spec.NodeSelector[core.LabelArchStable]))
		}
	}
	for _, status := range pod.Status.InitContainerStatuses {
		if last := status.LastTerminationState.Terminated; last != nil && last.ExitCode != 0 && !status.Ready {
			return problem.New(fmt.Sprintf("the pod cannot fill its home folder: exit code %d, %s %s", last.ExitCode, last.Reason, last.Message), events)
		}
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := status.State.Waiting; waiting != nil {
			switch waiting.Reason {
			case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName":
				return c.explainPull(engineImage(pod, status.Name), waiting.Message)
			case "CreateContainerConfigError":
				return problem.New("the node cannot make the container: "+waiting.Message, events)
			}
		}
	}
	return nil
}

// engineImage undoes imageFor, for one of a pod's containers.
func engineImage(pod *core.Pod, name string) string {
	image := pod.Spec.Containers[0].Image
	for _, container := range pod.Spec.Containers {
		if container.Name == name {
			image = container.Image
		}
	}
	return sandbox.ImagePrefix + path.Base(image)
}
