# What each reason means, for docs/reference/reasons.md. reasons.ts holds this list to the source.
meanings:
  Not allocated:
    NoPool PoolInOtherNamespace: Hailer's namespace has no pool
    PoolInvalid: the pool has an error
    PoolNotFound PoolNotAllowed: the requested pool does not exist, or shuts the Service out
    NoAutoAssignPool NoPoolForFamily: no pool that it may use has `autoAssign`, or its family
    PoolExhausted: no address is free
    InvalidRequest FamilyMismatch AddressNotInPool: the requested address is malformed, unlike its cluster IPs, or outside the pools
    AddressInUse SharingConflict: another Service holds it, and they cannot [share](allocation.md#sharing)
    NotManaged: it is not a LoadBalancer of Hailer's class
    NoClusterIP: it lacks a cluster IP
    RivalWriter: another controller keeps overwriting the status; repairs back off from 1 s to 5 minutes

  Not announced:
    NoAddress NoPool: it has no address, or the pool is gone or refused
    NotAdvertised: no advertisement covers the pool and the Service
    NoEndpoints NoLocalEndpoint: it has no usable pod, or none on a node that may announce
    NoNodeSelected NoInterface NoBGPPeer: the advertisement's `nodeSelectors`, `interfaces` or `peers` match nothing
    NoSpeaker NetworkUnavailable NodeExcluded: the nodes lack a speaker, have that condition, or have [the exclusion label](../guides/control-plane.md)
    NodeAddress: the address is a node's own, so only that node may announce it
    OtherFamily: the node cannot serve the Service's other address
    SharedAddressElsewhere: the address is announced where only an older sharer has pods
    AddressConflict: another host answers for the address
    NotDelivered: "[probes](announcing.md#delivery) get no answer through any node"
    BGPSessionDown: no established session carries it
    LocalPrefConflict: two advertisements give a peer one prefix with different `localPref`
    TooManyCommunities: over 960 standard or 320 large ones, for every peer
    Pending: nothing is known to be wrong, but no speaker has confirmed it

  Events:
    IPAllocated ClearAssignment: a Service got an address, or lost one
    AllocationFailed AdditionalAssignFailed LoadBalancerFailed: it got none, only one of two, or not the one requested
    LeftoverRequest: an annotation of kube-vip or Cilium names an address that it lacks
    deprecatedAnnotation UnknownAnnotation ObsoleteAnnotation: an annotation has the old prefix (`DeprecatedAnnotation` in `doctor`), is mistyped, or is ignored by Kubernetes
    StatusWriteRefused: RBAC or an admission policy refuses the write
    nodeAssigned: a node began to announce it
    Failover NodeFailed: an address was taken from a failed node
    ExcludeLabelWaived: every node is a labelled control-plane node, so they announce
    MetalLBRunning: MetalLB's pods run in the namespace
    EtcdRestored: etcd [went back](../guides/maintenance.md#restore-etcd) to an older state
    BeyondSupportedSize: the cluster is [larger than supported](performance.md#supported-sizes)
    ObjectDamaged: one of Hailer's Leases or ConfigMaps cannot be read, and is ignored

  Configuration:
    ConfigurationError ConfigurationWarning: a ConfigurationState lists some of the following
    InvalidAddress NoAddresses: a malformed entry or peer address; a pool with nothing to give
    Overlap: two entries share an address
    InvalidSelector InvalidCommunity InvalidDuration InvalidAnnotation: a malformed value
    InvalidTimer OutOfRange WrongType LimitExceeded: a number, type or [length](configuration.md#limits) that the field does not take
    Repeated AliasTaken: a list has a value twice; two Communities define one name
    MissingField ExclusiveFields: neither or both of two alternatives
    AggregationTooShort AggregationWithSelectors: an aggregate is wider than a pool's entry, or stands beside `serviceSelectors`
    UnknownCommunity UnknownBFDProfile: nothing valid has that name
    BadSecret BadConfigMap: a speaker cannot use a password's Secret, or `metallb-excludel2`

  Configuration that is accepted with a warning:
    WrongNamespace: the object is outside Hailer's namespace, and has no effect
    HostBitsSet: a prefix stands for more than it seems to
    UnusableAddresses: loopback, multicast or link-local addresses in a pool
    NodeAddressInPool SubnetEdgeInPool: a pool holds a node's address, or a network or broadcast address
    UnknownPool UnknownPeer InvalidInterface: a name or selector can match nothing
    BFDProfileGone CommunityGone: a deleted definition is still in use
    DuplicatePeer UnreachablePeer: two peers describe one session; a peer's addresses cannot connect
    HoldTimerOff: a hold time of zero without BFD
    InvalidRouterId IgnoredField: a value is ignored

  Nodes:
    SpeakerDown UnknownNode: a speaker's Lease has expired; its `--node-name` is no Node
    NodeNotDelivering: "[probes](announcing.md#delivery) get no answer through this node, and do through another"
    NoServiceProxy ServiceProxyUnhealthy ServiceProxyGone: kube-proxy is missing, is unhealthy, or has closed its health port
    HostRulesBypassed HostRulesFailed: "[host rules](../guides/host-rules.md) have no effect without kube-proxy, or cannot be written"
    RepliesMayTakeAnotherLink: several links have a gateway, and there are no host rules
    ReportTooLarge: some findings do not fit on the Lease

  Layer 2:
    KernelAnswersArp IpvsWithoutStrictArp: every node answers for the addresses; set kube-proxy's `ipvs.strictARP`
    PeerNeverHeard: a candidate seems to be on another segment
    GatewayUnreachable: the node's default gateway does not answer
    EchoBlocked HeartbeatsBlocked: "[probes or messages](../guides/networks.md) between nodes are dropped"
    WifiLink: the driver may pass ARP only in promiscuous mode
    WrongInterface OutsideSubnet: the address is announced on a link outside its subnet
    RouteOnDeadLink UnroutedInterface: of [two links in one subnet](../guides/networks.md#two-links-in-one-subnet), the kernel routes by the wrong one
    OtherSpeakerAnswers: MetalLB still answers

  BGP:
    ConnectionRefused ConnectTimeout PeerUnreachable ConnectFailed: nothing listens, nothing answers, there is no route, or TCP failed otherwise
    ConnectTimeoutWithPassword PasswordUnsupported: the password may be wrong; the kernel lacks TCP-MD5
    SourceAddressMissing VrfMissing InterfaceUnavailable LocalAddressLost: the node lacks what the session runs from
    NoLinkLocalAddress NoRouterAdvertisement LinkLocalPeerAddress: on an unnumbered link, IPv6 is off, the router is silent, or `interface` is needed
    ConnectionClosed ConnectionRejected: the router has no neighbour for the node, or already peers with its CNI
    PeerAsnMismatch LocalAsnRejected: one end expects another AS
    RouterIdRejected HoldTimeRejected CapabilityRejected: the router refused the speaker's OPEN
    PeerRouterIdInvalid PeerHoldTimeInvalid NoCommonFamily: the speaker refused the router's
    PeerShutDown PeerReset PrefixLimitReached NotificationReceived: the router ended the session
    HoldTimerExpired PeerHoldTimerExpired OpenTimeout ConnectionLost BfdDown: one end stopped hearing the other
    PeerNotReading: the router has read nothing for 8 minutes (RFC 9687)
    MalformedMessage: the router sent what RFC 7606 answers with a reset
    BGPSessionImpaired: the session is up, with one of the following
    GracefulRestartUnsupported FamilyNotNegotiated: the router does not offer what the BGPPeer asks for
    NoNextHop: the link has no address of one family, whose routes are not sent
    AttributesTooLarge: a route's communities do not fit in a message, so it is withdrawn

  BFD:
    BFDSessionDown: BGP is up and BFD is not
    BfdNoAnswer: nothing for 5 s; the router's BFD is off, filtered, of the other kind, or passive too
    BfdOneWay: the router does not take the node's packets
    BfdTimeout BfdEchoFailed: the node declared the session down
    BfdPeerDown BfdPeerAdminDown: the router declared it down, or shut it down
    BfdTtlTooLow BfdAuthenticationUnsupported: the router's packets are refused
    BfdPortInUse BfdSocketFailed: another program holds the port; the node cannot send
    BfdEchoUnavailable: the session is up without echo

  hailer vip:
    VipMembersApart: several members own the address, since they do not hear each other
    ApiServerNotReady VipMemberSilent: that node could not take over
    AddressOnLink FormerOwnerAnswers: a node answers for the address whoever owns it
    DuplicateName AddressesDiffer: the members' flags do not fit together
    RouteFailed ConnectionsUnknown: the kernel refused to write the route, or to list connections

  Doctor:
    NotInstalled NotConfigured: the CRDs are missing; there is no pool
    ControllerDown NoController SpeakersDown: no controller, or no speaker, renews its Lease
    SpeakerConfigurationError: a speaker cannot use something that only it reads
    PoolNotAdvertised PoolNearlyFull: no advertisement covers a pool; 80% of a family is in use
    PoolOutsideSubnets: a layer 2 range is in no node's subnet
    PoolOverlapsPods PoolOverlapsServices PoolAddressInUse ControlPlaneAddressInPool: a pool holds addresses of pods, ClusterIPs, another host or the API server
    LocalPodWithoutSpeaker LocalPodOnExcludedNode: some pods of a Local Service can get no traffic
    AllNodesExcluded ExclusionLabelWaived: every node has the exclusion label
    DeliveryUnconfirmed: no probe for an address was ever answered
    RivalLoadBalancer: MetalLB, ServiceLB or kube-vip serves the same class
    LeftoverFinalizer: a Service has the finalizer of a load balancer that is gone
    SharedAcrossNamespaces: Services of different namespaces share an address
    CniMasquerades CniMayMasquerade: Weave Net runs without `NO_MASQ_LOCAL`
    OtherClass: a Service of another class has no address
    NodeDrained: a node is drained
    ClientAddressRewritten Unreachable EchoPodNotReady TestedFromInside: "`--client-ip` saw another address, got no answer, got no pod, or ran on a node"

  Install:
    OldKubernetes NeedsChart: Kubernetes is older than 1.26, or is OpenShift
    PodSecurityTooStrict: the namespace enforces another level than `privileged`
    MetalLbInstalled MetalLbWebhookLeft: "[migrate](../guides/migration.md) first"
    NameTaken FieldConflict: it would overwrite another's object or field
    AppliedByKubectl: it would take over from `kubectl apply` of another manifest; give `--force` once
    ClassDropped: it would stop serving a class that has Services
    ImageUnavailable PodsNotReady: the pods do not start

# Strings that look like reasons: kinds, states and other names of Kubernetes and the RFCs.
notReasons: >-
  AdminDown BFDProfile BGPAdvertisement BGPPeer ClusterRoleBinding ConfigMap ConfigurationState
  CustomResourceDefinition DaemonSet DoesNotExist EndpointSlice ExecCredential IfNotPresent IPAddressPool
  KubeProxyConfiguration LoadBalancer NodePort NoSchedule NotIn OpenConfirm OpenSent PodScheduled PreferNoSchedule
  RequireDualStack RuntimeDefault SecurityContextConstraints ServiceBGPStatus SingleStack SubjectAccessReview
  TokenReview ValidatingAdmissionPolicy ValidatingWebhookConfiguration
