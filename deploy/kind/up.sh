#!/usr/bin/env bash
# Installs Hailer on a kind cluster, which it creates if need be, and fetches a page from a Service.
set -euo pipefail

usage='Usage: [POOL=FIRST-LAST] up.sh [CLUSTER [HELM-FLAG...]]'
cluster=${1:-kind}
[[ $# -eq 0 ]] || shift
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

fail() {
  echo "$*" >&2
  exit 1
}

# Always by name: the current context may be a cluster that matters.
kube() { kubectl --context "kind-$cluster" "$@"; }

dotted() { echo "$(($1 >> 24)).$(($1 >> 16 & 255)).$(($1 >> 8 & 255)).$(($1 & 255))"; }

# Docker numbers containers from the bottom of the subnet, so the pool is 50 addresses near its top.
pool_in_kind_network() {
  local subnets a b c d length broadcast
  subnets=$(docker network inspect kind --format '{{range .IPAM.Config}}{{println .Subnet}}{{end}}') ||
    fail 'Docker has no network called kind. Set POOL to free addresses on the network of the nodes.'
  IFS=./ read -r a b c d length < <(grep -F . <<<"$subnets") ||
    fail 'The kind network has no IPv4 subnet. Set POOL to free addresses in it.'
  ((length <= 25)) || fail "The kind network, $a.$b.$c.$d/$length, is too small. Set POOL to free addresses in it."
  broadcast=$((a << 24 | b << 16 | c << 8 | d | (1 << (32 - length)) - 1))
  echo "$(dotted $((broadcast - 54)))-$(dotted $((broadcast - 5)))"
}

case $cluster in
  -h | --help) echo "$usage" && exit ;;
  -*) fail "$usage" ;;
esac
for program in docker kind kubectl helm curl; do
  command -v "$program" >/dev/null || fail "$program is not on PATH."
done

clusters=$(kind get clusters)
grep -qxF -- "$cluster" <<<"$clusters" || kind create cluster --name "$cluster" --wait 2m
pool=${POOL:-$(pool_in_kind_network)}

# A tag made from the image's id restarts the pods exactly when the code has changed.
docker build --tag hailer:kind "$root"
id=$(docker image inspect hailer:kind --format '{{.Id}}')
tag=kind-${id: -12}
docker tag hailer:kind "hailer:$tag"
kind load docker-image "hailer:$tag" --name "$cluster"

helm upgrade --install hailer "$root/deploy/chart" --kube-context "kind-$cluster" \
  --namespace metallb-system --create-namespace --wait \
  --set "image.tag=$tag" --set-json "pools=[{\"name\": \"kind\", \"addresses\": [\"$pool\"]}]" "$@"

sed "s/IMAGE/hailer:$tag/" "$root/deploy/kind/echo.yaml" | kube apply --namespace default --filename -
kube wait --namespace default --timeout 2m --for condition=hailer.dev/Announced service/hailer-echo ||
  fail "Nothing announces hailer-echo. For the reason: kubectl --context kind-$cluster describe service hailer-echo"
address=$(kube get --namespace default service/hailer-echo --output 'jsonpath={.status.loadBalancer.ingress[0].ip}')
[[ $address != *:* ]] || address=[$address]

curl --fail --silent --show-error --noproxy '*' --max-time 3 --retry 10 --retry-delay 1 --retry-all-errors "http://$address/" ||
  fail "$address is announced, but this machine cannot reach it. With Docker Desktop or rootless Docker, only containers on the kind network can."
echo
echo "Hailer serves $pool. The Service hailer-echo answers at http://$address/"
