import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { eventually, startProxy, type TcpProxy } from '@waybill/harness';
import { type Command, freePort, ManagedProcess, run } from '@waybill/servers';
import type { Servers } from './servers/index.js';
import type { ReplicaSettings } from './services/settings.js';
import type { Service } from './services/tables.js';

export const ROUTES = ['postgres', 'rabbitmq', 'redis'] as const;
export type Route = (typeof ROUTES)[number];

// The compiled file, whether this module is itself compiled or run by Jest.
const MAIN = fileURLToPath(new URL('../dist/services/main.js', import.meta.url));

type Given = Pick<ReplicaSettings, 'service' | 'seed' | 'orderEvery' | 'prefix' | 'vault' | 'databaseUrl'>;

export const replicaName = (service: Service, index: number): string => `${service}-${index + 1}`;

/** One process of a service, which reaches each server through a proxy of its own. */
export class Replica {
  private constructor(
    readonly process: ManagedProcess,
    readonly proxies: Record<Route, TcpProxy[]>,
    private readonly port: number,
    private readonly program: Command,
  ) {}

  static async prepare(given: Given, index: number, servers: Servers, logFolder: string): Promise<Replica> {
    // Each replica tries a different node first.
    const { urls } = servers.rabbit;
    const [postgres, redis, ...rabbitmq] = await Promise.all([
      startProxy(given.databaseUrl),
      startProxy(servers.redis.primary.url),
      ...[...urls.slice(index), ...urls.slice(0, index)].map(startProxy),
    ]);
    const port = await freePort();
    const settings: ReplicaSettings = {
      ...given,
      databaseUrl: postgres.url,
      redisUrl: redis.url,
      // Short enough for a black hole or a freeze to outlast it.
      amqpUrl: rabbitmq.map(({ url }) => `${url}?heartbeat=2`),
      port,
      migrate: index === 0,
      pipelineKeys: index % 2 === 1,
    };
    const name = replicaName(given.service, index);
    const program = {
      command: process.execPath,
      args: [MAIN],
      env: { PATH: process.env.PATH, CHAOS_REPLICA: JSON.stringify(settings) },
    };
    const child = new ManagedProcess({
      ...program,
      name,
      logFile: join(logFolder, `${name}.log`),
      ports: [port],
      isReady: async () => (await ask(port, '/', 5000)) !== undefined,
    });
    return new Replica(child, { postgres: [postgres], rabbitmq, redis: [redis] }, port, program);
  }

  /** Returns once its service's tables are made and its queue is bound. A busy machine can cost a try its heartbeat. */
  async migrate(): Promise<void> {
    await eventually(() => run({ ...this.program, args: [MAIN, 'migrate'] }), { timeout: 180_000 });
  }

  /** Tries again, as a supervisor would, since another fault may have taken its database away. */
  async start(): Promise<void> {
    await eventually(() => this.process.start(), { timeout: 180_000, interval: 500 });
  }

  async answersWithin(milliseconds: number): Promise<boolean> {
    return (await ask(this.port, '/', milliseconds)) !== undefined;
  }

  async takesLock(): Promise<boolean> {
    return (await ask(this.port, '/lock', 2000)) === 'taken';
  }

  async health(): Promise<string> {
    return (await ask(this.port, '/', 2000)) ?? 'no answer';
  }

  async dispose(): Promise<void> {
    await this.process.kill();
    await Promise.all(
      Object.values(this.proxies).flatMap((proxies) => proxies.map((proxy) => proxy.close())),
    );
  }
}

function ask(port: number, path: string, milliseconds: number): Promise<string | undefined> {
  return fetch(`http://127.0.0.1:${port}${path}`, { signal: AbortSignal.timeout(milliseconds) })
    .then((response) => response.text())
    .catch(() => undefined);
}
