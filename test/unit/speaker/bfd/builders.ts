export const packet = (changes = {}) => ({
  state: 'Up',
  diagnostic: 0,
  poll: false,
  final: false,
  demand: false,
  authenticated: false,
  detectMultiplier: 3,
  myDiscriminator: 2,
  yourDiscriminator: 1,
  desiredMinTxUs: 100_000,
  requiredMinRxUs: 100_000,
  requiredMinEchoRxUs: 0,
  ...changes,
});

export const settings = (changes = {}) => ({
  transmitUs: 100_000,
  receiveUs: 100_000,
  echoReceiveUs: 0,
  detectMultiplier: 3,
  passive: false,
  ...changes,
});

export const profile = (changes = {}) => ({
  name: 'fast',
  receiveIntervalMs: 100,
  transmitIntervalMs: 100,
  detectMultiplier: 3,
  echoMode: false,
  echoIntervalMs: 50,
  passiveMode: false,
  minimumTtl: undefined,
  ...changes,
});

export const target = (changes = {}) => ({
  peer: '10.1.0.1',
  multihop: false,
  profile: profile(),
  ...changes,
});

export const at = (nowMs, jitter = 0) => ({ nowMs, jitter });
