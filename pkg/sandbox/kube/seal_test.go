package kube

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	networking "k8s.io/api/networking/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"
)

func deployed[T any](t *testing.T, name string) (documents []T) {
	t.Helper()
	content, err := os.ReadFile("../../../deploy/kubernetes/" + name)
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(string(content))); err == nil; {
		var document T
		if err = decoder.Decode(&document); err == nil {
			documents = append(documents, document)
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return documents
}

func judge(policies []networking.NetworkPolicy) error {
	c := &Cluster{install: "abc"}
	return judgePolicies("forge", policies, c.labels("sandbox"), c.labels("canary"))
}

func TestTheDeployedRoleGrantsExactlyWhatIsUsed(t *testing.T) {
	var granted, used []permission
	for _, rule := range deployed[struct {
		Rules []struct{ APIGroups, Resources, Verbs []string }
	}](t, "rbac.yaml")[0].Rules {
		resource, subresource, _ := strings.Cut(strings.Join(rule.Resources, ","), "/")
		for _, verb := range rule.Verbs {
			granted = append(granted, permission{Verb: verb, Group: strings.Join(rule.APIGroups, ","), Resource: resource, Subresource: subresource})
		}
	}
	if used = permissions(); !slices.Equal(granted, used) {
		t.Errorf("the role grants %v, and forge uses %v", granted, used)
	}
}

func TestAPolicyThatIsMissingOrHalfIsRefused(t *testing.T) {
	for name, test := range map[string]struct {
		change func([]networking.NetworkPolicy) []networking.NetworkPolicy
		want   string
	}{
		"no deny-all": {func(all []networking.NetworkPolicy) []networking.NetworkPolicy { return all[1:] }, "denies a sandbox all"},
		"ingress only": {func(all []networking.NetworkPolicy) []networking.NetworkPolicy {
			all[0].Spec.PolicyTypes = []networking.PolicyType{networking.PolicyTypeIngress}
			return all
		}, "denies a sandbox all"},
		"a canary that takes only probes": {func(all []networking.NetworkPolicy) []networking.NetworkPolicy {
			all[1].Spec.Ingress[0].From[0].PodSelector.MatchLabels = map[string]string{probeLabel: "true"}
			return all
		}, "opens the canary"},
	} {
		if err := judge(test.change(deployed[networking.NetworkPolicy](t, "policy.yaml"))); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnotherPolicyIsRefusedExactlyWhenItOpensASandbox(t *testing.T) {
	base := deployed[networking.NetworkPolicy](t, "policy.yaml")
	selectors := []struct {
		labels  map[string]string
		matches bool
	}{
		{nil, true}, {map[string]string{roleLabel: "sandbox"}, true}, {map[string]string{installLabel: "abc"}, true},
		{map[string]string{installLabel: "other"}, false}, {map[string]string{"app": "web"}, false}, {map[string]string{probeLabel: "true"}, false},
	}
	rapid.Check(t, func(t *rapid.T) {
		policies, opens := slices.Clone(base), false
		for range rapid.IntRange(0, 3).Draw(t, "extra policies") {
			selector := rapid.SampledFrom(selectors).Draw(t, "selector")
			in, out := rapid.IntRange(0, 1).Draw(t, "ingress rules"), rapid.IntRange(0, 1).Draw(t, "egress rules")
			policies = append(policies, networking.NetworkPolicy{Spec: networking.NetworkPolicySpec{
				PodSelector: meta.LabelSelector{MatchLabels: selector.labels}, PolicyTypes: base[0].Spec.PolicyTypes,
				Ingress: make([]networking.NetworkPolicyIngressRule, in), Egress: make([]networking.NetworkPolicyEgressRule, out),
			}})
			opens = opens || (selector.matches && in+out > 0)
		}
		if err := judge(rapid.Permutation(policies).Draw(t, "order")); (err != nil) != opens {
			t.Fatalf("opens a sandbox: %v; verdict: %v", opens, err)
		}
	})
}
