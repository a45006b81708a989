import type { KubeObject } from '../harness/api.ts';
import type { Host } from '../harness/host.ts';
import { LAB_DIR } from '../harness/sandbox.ts';
import { until } from '../harness/until.ts';

export const TOKEN_FILE = `${LAB_DIR}/prometheus-token`;

/** A real Prometheus. Its job `http` scrapes plainly; `https` sends the token in TOKEN_FILE. */
export class Prometheus {
  readonly #host: Host;

  constructor(host: Host) {
    this.#host = host;
  }

  /** Takes an address for each `instance` label. The first scrape comes a few seconds later. */
  start(targets: Record<string, string>): void {
    const static_configs = Object.entries(targets).map(([instance, address]) => ({
      targets: [`${address}:7472`],
      labels: { instance },
    }));
    const secure = {
      authorization: { credentials_file: TOKEN_FILE },
      tls_config: { insecure_skip_verify: true },
    };
    const config = {
      global: { scrape_interval: '500ms', scrape_timeout: '500ms' },
      scrape_configs: [
        { job_name: 'http', static_configs },
        { job_name: 'https', scheme: 'https', static_configs, ...secure },
      ],
    };
    const file = this.#host.sandbox.writeFile('prometheus.json', JSON.stringify(config));
    this.#host.spawn([
      'prometheus',
      `--config.file=${file}`,
      `--storage.tsdb.path=${LAB_DIR}/prometheus`,
      '--log.level=warn',
    ]);
  }

  /** The labels of each series in the result, with its `value`. Throws if the query is not valid. */
  async query(query: string): Promise<KubeObject[]> {
    const { body } = await this.#host.fetch(
      `http://127.0.0.1:9090/api/v1/query?${new URLSearchParams({ query })}`,
    );
    const { data, error } = JSON.parse(body);
    if (error) throw new Error(`${query}: ${error}`);
    return data.result.map(({ metric, value }: KubeObject) => ({ ...metric, value: Number(value[1]) }));
  }

  waitFor(query: string): Promise<KubeObject[]> {
    return until(`there is data for: ${query}`, async () => {
      const series = (await this.query(query)).filter(({ value }) => !Number.isNaN(value));
      return series.length > 0 && series;
    });
  }
}
