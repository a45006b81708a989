import { expect } from 'vitest';
import { type KubeObject, type Lab, NAMESPACE, until } from '../index.ts';

/** Runs a command for people. Whatever it prints must fit 100 columns and hold no control character. */
export async function run(lab: Lab, args: string, options = {}) {
  const outcome = await lab.hailer(args.split(' '), options);
  expect(outcome.stdout.split('\n').filter((line) => line.length > 100)).toEqual([]);
  expect(outcome.stdout + outcome.stderr).not.toMatch(/[^\P{Cc}\n]|\p{Cf}/u);
  // Sentences are matched without regard to where they wrap.
  return { ...outcome, words: outcome.stdout.replace(/[\s│]+/g, ' ') };
}

export async function json(lab: Lab, args: string, options = {}) {
  const { code, stdout, stderr } = await lab.hailer([...args.split(' '), '-o', 'json'], options);
  if (!stdout) throw new Error(`hailer ${args} ended with ${code}: ${stderr}`);
  return { code, ...JSON.parse(stdout) };
}

export function titles(findings) {
  return findings.map(({ severity, reason, subject }) => `${severity} ${reason} ${subject.name}`);
}

/** Waits until `doctor` has these findings and no others, and gives them by title. */
export function diagnosis(lab: Lab, expected: readonly string[]) {
  return until('doctor names the causes', async () => {
    const { code, findings } = await json(lab, 'doctor');
    expect(titles(findings).sort()).toEqual(expected.toSorted());
    expect(code).toBe(expected.some((title) => title.startsWith('error')) ? 1 : 0);
    expect(findings.filter(({ message, evidence, fix }) => !(message && evidence[0] && fix))).toEqual([]);
    return Object.fromEntries(titles(findings).map((title, index) => [title, findings[index]]));
  });
}

/** Runs suggested commands as a user would: pasted into a shell, with their indent. */
export async function paste(lab: Lab, commands: readonly string[]) {
  const script = commands.join('\n').replace(/^/gm, ' '.repeat(12));
  await lab.controlPlane.host.run(`set -e\n${script}`, { env: { KUBECONFIG: lab.kubeconfig } });
}

export function announced(lab: Lab, ...names: readonly string[]) {
  return until(`${names} are announced`, async () => {
    const conditions = await Promise.all(names.map((name) => lab.condition(name, 'Announced')));
    return conditions.every((condition) => condition?.status === 'True');
  });
}

/** No controller manager runs in the lab, so it stays an object. */
export function daemonSet(name: string, image: string, container: KubeObject = {}, labels = {}) {
  const own = { name };
  return {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name, namespace: 'kube-system', labels },
    spec: {
      selector: { matchLabels: own },
      template: { metadata: { labels: own }, spec: { containers: [{ name: 'main', image, ...container }] } },
    },
  };
}

/** The environment of a user who has only these rights, and only in the default namespace. */
export async function userWith(lab: Lab, name: string, rules: readonly KubeObject[]) {
  const apiGroup = 'rbac.authorization.k8s.io';
  const metadata = { name, namespace: 'default' };
  await lab.apply(
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace: NAMESPACE } },
    { apiVersion: `${apiGroup}/v1`, kind: 'Role', metadata, rules },
    {
      apiVersion: `${apiGroup}/v1`,
      kind: 'RoleBinding',
      metadata,
      roleRef: { apiGroup, kind: 'Role', name },
      subjects: [{ kind: 'ServiceAccount', name, namespace: NAMESPACE }],
    },
  );
  const token = await lab.api.tokenFor(name);
  await until(`${name} has its rights`, () => lab.api.as(token).get('Service', 'kubernetes'));
  return { env: { KUBECONFIG: lab.controlPlane.kubeconfig(name, token) } };
}
