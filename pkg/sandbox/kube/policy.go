package kube

import (
	"context"
	"slices"

	networking "k8s.io/api/networking/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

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
