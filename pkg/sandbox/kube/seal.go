package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"forge/pkg/api/guestapi"
	"forge/pkg/text/problem"
)

// checkPolicies reads what the namespace promises. The canary shows only that policies are enforced, not that none opens another way.
func (c *Connection) checkPolicies(ctx context.Context, sandbox, canary labels.Set) error {
	policies := new(networking.NetworkPolicyList)
	err := c.api.Get().AbsPath("/apis/networking.k8s.io/v1").Namespace(c.Target.Namespace).Resource("networkpolicies").Timeout(requestTimeout).Do(ctx).Into(policies)
	if err != nil {
		return c.explain(err)
	}
	return judgePolicies(c.Target.Namespace, policies.Items, sandbox, canary)
}

func judgePolicies(namespace string, policies []networking.NetworkPolicy, sandbox, canary labels.Set) error {
	var noIngress, noEgress, canaryOpen bool
	for _, policy := range policies {
		spec := policy.Spec
		in, out := slices.Contains(spec.PolicyTypes, networking.PolicyTypeIngress), slices.Contains(spec.PolicyTypes, networking.PolicyTypeEgress)
		if selects(&spec.PodSelector, sandbox) {
			if (in && len(spec.Ingress) > 0) || (out && len(spec.Egress) > 0) {
				return problem.New("the NetworkPolicy "+policy.Name+" in the namespace "+namespace+" lets traffic to or from a sandbox",
					"Remove it, or keep it from selecting pods with "+roleLabel+"=sandbox. A sandbox needs no network.")
			}
			noIngress, noEgress = noIngress || in, noEgress || out
		}
		// A canary that turned the sandbox away itself would say nothing about the way out.
		canaryOpen = canaryOpen || (in && selects(&spec.PodSelector, canary) && slices.ContainsFunc(spec.Ingress, func(rule networking.NetworkPolicyIngressRule) bool {
			return len(rule.From) == 0 || slices.ContainsFunc(rule.From, func(peer networking.NetworkPolicyPeer) bool {
				return peer.NamespaceSelector == nil && selects(peer.PodSelector, sandbox)
			})
		}))
	}
	switch {
	case !noIngress || !noEgress:
		return problem.New("the namespace "+namespace+" has no NetworkPolicy that denies a sandbox all traffic", applyManifests)
	case !canaryOpen:
		return problem.New("the namespace "+namespace+" has no NetworkPolicy that opens the canary to sandboxes, so the seal cannot be tested", applyManifests)
	}
	return nil
}

func selects(selector *meta.LabelSelector, pod labels.Set) bool {
	parsed, err := meta.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(pod)
}

const (
	// A policy plugin acts some time after a pod's labels change.
	openTimeout  = 30 * time.Second
	closeTimeout = 10 * time.Second
	// misses is how often in a row the canary must be out of reach. One lost packet shows nothing.
	misses = 2
)

// proveSealed has the pod reach the canary while a label allows that, and fail to once the label is gone.
// Only the policy differs between the two, so nothing else can explain the failure.
func (c *Connection) proveSealed(ctx context.Context, pod string, canary *core.Pod) error {
	dial := []string{"dial"}
	for _, address := range canary.Status.PodIPs {
		dial = append(dial, address.IP)
	}
	// repeat reports whether from comes to have one result for all of the canary's addresses, some times in a row.
	// Silence is no result: an exec that is cut off can end with no error.
	repeat := func(from, result string, times int, limit time.Duration) (bool, error) {
		for deadline, row, pause := time.Now().Add(limit), 0, pollInterval; row > 0 || time.Now().Before(deadline); {
			printed, err := c.guest(ctx, from, dial...)
			if err != nil {
				return false, c.explain(err)
			}
			if row++; strings.Count(printed, result) != len(canary.Status.PodIPs) {
				time.Sleep(pause)
				row, pause = 0, min(2*pause, time.Second)
			} else if row == times {
				return true, nil
			}
		}
		return false, nil
	}
	if err := c.setProbing(ctx, pod, `"true"`); err != nil {
		return err
	}
	open, err := repeat(pod, guestapi.Reached, 1, openTimeout)
	if err = errors.Join(err, c.setProbing(context.WithoutCancel(ctx), pod, "null")); err != nil {
		return err
	}
	if !open {
		return problem.New("the pod cannot reach its canary even while the policy allows that, so its seal cannot be tested",
			"Check that the namespace has all of deploy/kubernetes/policy.yaml, and that pods can reach each other.")
	}
	if sealed, err := repeat(pod, guestapi.Missed, misses, closeTimeout); err != nil {
		return err
	} else if !sealed {
		return problem.New("this cluster does not enforce NetworkPolicy: the sandbox reached a canary that the policy denies it, so no agent was started",
			"Install a network plugin that enforces it, such as Calico or Cilium, or unset FORGE_RUNTIME to use the engine.")
	}
	if listening, err := repeat(canary.Name, guestapi.Reached, 1, closeTimeout); !listening {
		return problem.New(fmt.Sprintf("the canary ended during the test of the seal (%v)", err), "Try again.")
	}
	return nil
}

// setProbing sets the label to a JSON value. null removes it.
func (c *Connection) setProbing(ctx context.Context, pod, value string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%s}}}`, probeLabel, value)
	return c.explain(c.pods("PATCH").Name(pod).SetHeader("Content-Type", string(types.MergePatchType)).Body(patch).Do(ctx).Error())
}
