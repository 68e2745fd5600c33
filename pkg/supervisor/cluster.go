package supervisor

import (
	"context"

	"forge/pkg/model"
	"forge/pkg/sandbox/kube"
)

// clustersSetting has, by address, every cluster that may hold some of the install's pods.
const clustersSetting model.Setting[map[string]model.Cluster] = "clusters"

func (s *supervisor) noteCluster(cluster *kube.Connection) error {
	known, err := clustersSetting.Get(s.store)
	if cluster == nil || err != nil {
		return err
	}
	if known == nil {
		known = map[string]model.Cluster{}
	}
	known[cluster.Address()] = cluster.Target
	return clustersSetting.Set(s.store, known)
}

func (r *runtime) answers(ctx context.Context, address string) bool {
	known, _ := clustersSetting.Get(r.state)
	if target, isCluster := known[address]; isCluster {
		return kube.Answers(ctx, target)
	}
	return address == r.engine.Endpoint.Host
}
