package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/text/problem"
)

// Connection reaches one namespace, as one user.
type Connection struct {
	// Target has its context filled in, so that a later `kubectl config use-context` does not move it.
	Target model.Cluster
	config *rest.Config
	api    *rest.RESTClient
}

// silence stops client-go from logging each exec that is closed as an error. Real failures are returned.
var silence = sync.OnceFunc(func() { klog.SetSlogLogger(slog.New(slog.DiscardHandler)) })

// Connect reads the kubeconfig, and checks that the cluster answers.
func Connect(ctx context.Context, target model.Cluster) (*Connection, error) {
	c, err := load(target)
	if err != nil {
		return nil, err
	}
	return c, c.ping(ctx)
}

// Answers reports whether the cluster is still there. It sends no credentials, because they may have expired.
func Answers(ctx context.Context, target model.Cluster) bool {
	c, err := load(target)
	if err == nil {
		c.api, err = newClient(rest.AnonymousClientConfig(c.config))
	}
	status := 0
	if err == nil {
		c.pods("GET").Param("limit", "1").Do(ctx).StatusCode(&status)
	}
	return status != 0
}

func load(target model.Cluster) (*Connection, error) {
	silence()
	rules := &clientcmd.ClientConfigLoadingRules{Precedence: target.Kubeconfig}
	if len(target.Kubeconfig) == 0 {
		rules.Precedence = []string{clientcmd.RecommendedHomeFile}
	}
	const remedy = "Check KUBECONFIG and FORGE_KUBE_CONTEXT, or unset FORGE_RUNTIME to use the engine."
	files := strings.Join(rules.Precedence, ", ")
	loaded, err := rules.Load()
	if err != nil {
		return nil, problem.Wrap(err, "cannot read your kubeconfig", remedy)
	}
	target.Context = cmp.Or(target.Context, loaded.CurrentContext)
	if loaded.Contexts[target.Context] == nil {
		return nil, problem.New(strings.TrimSpace("the kubeconfig at "+files+" is missing, or has no context "+target.Context), remedy)
	}
	c := &Connection{Target: target}
	if c.config, err = clientcmd.NewNonInteractiveClientConfig(*loaded, target.Context, &clientcmd.ConfigOverrides{}, rules).ClientConfig(); err == nil {
		c.api, err = newClient(c.config)
	}
	if err != nil {
		return nil, problem.Wrap(err, "cannot use the context "+target.Context+" of "+files, remedy)
	}
	return c, nil
}

func newClient(config *rest.Config) (*rest.RESTClient, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(core.AddToScheme(scheme), networking.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	config.APIPath, config.GroupVersion, config.NegotiatedSerializer = "/api", &core.SchemeGroupVersion, serializer.NewCodecFactory(scheme).WithoutConversion()
	// The server's own fairness rules bound the rate. The client's default of five a second would queue parallel starts.
	config.UserAgent, config.QPS, config.WarningHandler = "forge", -1, rest.NoWarnings{}
	return rest.RESTClientFor(config)
}

// Address tells one namespace of one cluster from any other, and from every engine.
func (c *Connection) Address() string {
	return sandbox.ClusterScheme + strings.TrimRight(c.config.Host, "/") + "/" + c.Target.Namespace
}

func (c *Connection) pods(verb string) *rest.Request {
	return c.api.Verb(verb).Namespace(c.Target.Namespace).Resource("pods").Timeout(requestTimeout)
}

func (c *Connection) ping(ctx context.Context) error {
	return c.explain(c.pods("GET").Param("limit", "1").Do(ctx).Error())
}

// explain gives a failed request its remedy.
func (c *Connection) explain(err error) error {
	_, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case err == nil, errors.Is(err, context.Canceled):
		return err
	case apierrors.IsUnauthorized(err):
		return problem.New(fmt.Sprintf("the cluster at %s does not accept the credentials of the context %s", c.config.Host, c.Target.Context),
			"Sign in to it again, until `kubectl get pods` works.")
	case apierrors.IsForbidden(err):
		return problem.Wrap(err, "the cluster's RBAC refuses forge", applyManifests)
	case answered:
		return problem.Wrap(err, "the cluster at "+c.config.Host+" failed", "Check it with `"+c.kubectl("get pods")+"`, and try again.")
	}
	return problem.Wrap(err, "cannot reach the cluster at "+c.config.Host,
		"Check it with `"+c.kubectl("get pods")+"`. With FORGE_RUNTIME=docker you can review and promote meanwhile.")
}

func (c *Connection) kubectl(command string) string {
	return fmt.Sprintf("kubectl --context %s -n %s %s", c.Target.Context, c.Target.Namespace, command)
}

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
