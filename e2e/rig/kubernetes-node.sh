# shellcheck shell=bash
# The inside of e2e/rig/kubernetes: PID 1 of namespaces of its own, in the node's folder.
set -euo pipefail
(($$ == 1)) || { echo "run e2e/rig/kubernetes" >&2 && exit 1; }
prefix=$1 port=$2 registry=$3 dir=$PWD
exec 3>&1 >&2
export PATH=$prefix/bin:$PATH HOME=$dir KUBECONFIG=$dir/admin.yaml
unset HTTP_PROXY HTTPS_PROXY http_proxy https_proxy

# await LOG COMMAND…
await() {
	until "${@:2}" >/dev/null 2>&1; do
		((SECONDS < 180)) || { tail -n 15 "$1" && exit 1; }
		sleep 0.3
	done
}

# unshare has made every mount private, so none of these reaches the machine.
mount --make-rshared /
for folder in /run /var/log /var/lib; do mount -t tmpfs none $folder; done
# The kubelet insists on these values, which belong to the whole machine. It gets files that have them.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
	[[ -e /proc/sys/${setting%=*} ]] || continue
	file=$(mktemp -p /run)
	echo "${setting#*=}" >"$file"
	mount --bind "$file" "/proc/sys/${setting%=*}"
done
hostname localhost
ip link set lo up
ip link add node0 type veth peer name node1
ip address add 10.99.0.1/24 dev node0
ip link set node0 up
ip link set node1 up

openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -subj /CN=node -addext subjectAltName=IP:127.0.0.1 -out cert.pem 2>/dev/null
for account in admin:system:masters member:forge-users stranger:others; do
	name=${account%%:*} token=$(openssl rand -hex 16)
	echo "$token,$name,$name,${account#*:}" >>tokens.csv
	cat >"$name.yaml" <<-END
		{apiVersion: v1, kind: Config, current-context: test,
		 contexts: [{name: test, context: {cluster: test, user: $name}}],
		 clusters: [{name: test, cluster: {server: "https://127.0.0.1:$port", certificate-authority: "$dir/cert.pem"}}],
		 users: [{name: $name, user: {token: "$token"}}]}
	END
	sed -i '1i ---' "$name.yaml"
done

mkdir -p cni
echo '{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.98.0.0/24"}}]}' >cni/pods.conflist
cat >containerd.toml <<END
version = 2
root = "/var/lib/containerd"
state = "/run/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
grpc.address = "$dir/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
restrict_oom_score_adj = true
disable_hugetlb_controller = true
cni = {bin_dir = "$prefix/lib/cni", conf_dir = "$dir/cni"}
END
cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 127.0.0.1
containerRuntimeEndpoint: unix://$dir/containerd.sock
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
tlsCertFile: $dir/cert.pem
tlsPrivateKeyFile: $dir/key.pem
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: $(cat /proc/self/oom_score_adj)
makeIPTablesUtilChains: false
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
# A container that ends again would otherwise wait 10 seconds, then 20.
featureGates: {KubeletCrashLoopBackOffMax: true}
crashLoopBackOff: {maxContainerRestartPeriod: 1s}
resolvConf: ""
volumePluginDir: /var/lib/volume-plugins
END

# There is no controller manager, to save time. So nothing would lift a new node's taint.
containerd --config containerd.toml >containerd.log 2>&1 &
etcd --data-dir /var/lib/etcd --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 --listen-peer-urls http://127.0.0.1:2380 \
	--heartbeat-interval 20 --election-timeout 200 >etcd.log 2>&1 &
kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 --secure-port "$port" --advertise-address 10.99.0.1 \
	--tls-cert-file cert.pem --tls-private-key-file key.pem --token-auth-file tokens.csv --authorization-mode RBAC \
	--service-account-key-file cert.pem --service-account-signing-key-file key.pem --service-account-issuer https://node \
	--service-cluster-ip-range 10.97.0.0/24 --kubelet-preferred-address-types Hostname --disable-admission-plugins TaintNodesByCondition >apiserver.log 2>&1 &
socat UNIX-LISTEN:api.sock,fork "TCP:127.0.0.1:$port,nodelay" 2>>socat.log &
socat "TCP-LISTEN:$registry,bind=127.0.0.1,fork" UNIX-CONNECT:registry.sock 2>>socat.log &

# Every pod needs an image that does nothing.
{ echo /bin/sleep && ldd /bin/sleep | grep -o '/[^ ]*'; } | while read -r file; do install -D "$file" "pause/root$file"; done
tar -C pause/root -cf pause/layer.tar .
printf '{"architecture": "%s", "os": "linux", "config": {"User": "65535", "Cmd": ["/bin/sleep", "86400"]}, "rootfs": {"type": "layers", "diff_ids": ["sha256:%s"]}}' \
	"$(dpkg --print-architecture)" "$(sha256sum <pause/layer.tar | cut -c1-64)" >pause/config.json
echo '[{"Config": "config.json", "RepoTags": ["localhost/pause:1"], "Layers": ["layer.tar"]}]' >pause/manifest.json
await containerd.log test -S containerd.sock
tar -C pause -c manifest.json config.json layer.tar | ctr --address "$dir/containerd.sock" --namespace k8s.io images import - >/dev/null

await apiserver.log kubectl get --raw /readyz
kube-scheduler --kubeconfig admin.yaml --leader-elect=false --secure-port 0 >scheduler.log 2>&1 &
kubelet --config kubelet.yaml --kubeconfig admin.yaml --node-ip 10.99.0.1 >kubelet.log 2>&1 &
await kubelet.log kubectl wait --for condition=Ready node/localhost

# Each line of standard input is an nft command for the node's own firewall, which can stand in for a policy plugin.
echo "$prefix/bin" >&3
while read -r rules; do nft "$rules"; done
