import type { Lab } from '../lab/harness/lab.ts';
import { LAB_DIR } from '../lab/harness/sandbox.ts';

/** VRRPv3 on every node, one instance an address, with the first node preferred. */
export function startKeepalived(lab: Lab, addresses: readonly string[], advertSeconds: number): void {
  for (const [rank, node] of lab.nodes.entries()) {
    const instances = addresses.map(
      (address, index) => `vrrp_instance vip${index} {
        interface ${node.link.name}
        virtual_router_id ${index + 1}
        priority ${150 - 25 * rank}
        advert_int ${advertSeconds}
        virtual_ipaddress {
          ${address}
        }
      }`,
    );
    const config = ['global_defs {', 'vrrp_version 3', '}', ...instances, ''].join('\n');
    const file = lab.sandbox.writeFile(`keepalived-${node.name}.conf`, config);
    const pidFiles = ['pid', 'vrrp_pid'].map((flag) => `--${flag}=${LAB_DIR}/${node.name}.${flag}`);
    node.spawn([
      'keepalived',
      '--dont-fork',
      '--log-console',
      '--no-syslog',
      '--vrrp',
      `--use-file=${file}`,
      ...pidFiles,
    ]);
  }
}
