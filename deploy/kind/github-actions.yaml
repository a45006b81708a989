# Gives a project's end-to-end tests working LoadBalancer Services. Copy it to .github/workflows/ and
# set the repository variable HAILER_REPOSITORY to the owner/name that holds Hailer.
name: End-to-end tests
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    # This runner comes with Docker, kind, kubectl and Helm.
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.HAILER_REPOSITORY }}
          path: hailer
      - name: Start a cluster with Hailer
        run: hailer/deploy/kind/up.sh
      - name: Run your tests here
        run: kubectl get services --all-namespaces
      - name: Show Hailer's logs
        if: failure()
        run: kubectl logs --namespace metallb-system --selector app=metallb --prefix --tail 100
