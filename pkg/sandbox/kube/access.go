package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"forge/pkg/text/problem"
)

// permission is one thing that forge does, as a SelfSubjectAccessReview names it.
type permission struct {
	Verb        string `json:"verb"`
	Group       string `json:"group"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource"`
	Namespace   string `json:"namespace"`
}

// permissions are all that the role in deploy/kubernetes grants.
func permissions() []permission {
	return []permission{
		{Verb: "create", Resource: "pods"}, {Verb: "get", Resource: "pods"}, {Verb: "list", Resource: "pods"},
		{Verb: "patch", Resource: "pods"}, {Verb: "delete", Resource: "pods"},
		{Verb: "create", Resource: "pods", Subresource: "exec"}, {Verb: "get", Resource: "pods", Subresource: "exec"},
		{Verb: "list", Group: "networking.k8s.io", Resource: "networkpolicies"},
	}
}

func (p permission) String() string {
	return strings.TrimSuffix(p.Verb+" "+p.Resource+"/"+p.Subresource, "/")
}

// CheckAccess comes before any pod, so that none is made which forge could not use or remove.
func (c *Cluster) CheckAccess(ctx context.Context) error { return c.current.Load().checkAccess(ctx) }

func (c *Connection) checkAccess(ctx context.Context) error {
	var missing []string
	for _, needed := range permissions() {
		needed.Namespace = c.Target.Namespace
		attributes, _ := json.Marshal(needed) // It holds only strings.
		question := fmt.Appendf(nil, `{"spec":{"resourceAttributes":%s}}`, attributes)
		var review struct{ Status struct{ Allowed bool } }
		answer, err := c.api.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").
			SetHeader("Content-Type", "application/json").Timeout(requestTimeout).Body(question).DoRaw(ctx)
		if err == nil {
			err = json.Unmarshal(answer, &review)
		}
		if err != nil {
			return c.explain(err)
		}
		if !review.Status.Allowed {
			missing = append(missing, needed.String())
		}
	}
	if len(missing) > 0 {
		return problem.New(fmt.Sprintf("the cluster's RBAC does not let you %s in the namespace %s", strings.Join(missing, ", "), c.Target.Namespace), applyManifests)
	}
	return nil
}
