import { randomBytes } from 'node:crypto';
import { eventually } from '@waybill/harness';
import { databaseUrl, openPool, withClient } from '@waybill/servers';
import { Replica, replicaName } from './replica.js';
import type { Servers } from './servers/index.js';
import { type Service, SERVICES, TABLES } from './services/tables.js';
import { Vault } from './vault.js';

type Pool = ReturnType<typeof openPool>;

/** A commit on a primary that has lost its standby never returns. */
const QUERY_TIMEOUT_MS = 5000;

export const replicaNames = (replicas: number): string[] =>
  SERVICES.flatMap((service) => Array.from({ length: replicas }, (_, index) => replicaName(service, index)));

/** Replicas of the publisher and the subscriber, with databases and queues of their own. */
export class System {
  readonly replicas: Replica[] = [];
  /** Processes that ended when no fault asked them to. */
  readonly crashes: string[] = [];
  /** The commits of the relay's notes, which skip their flush, that were seen to be gone after a crash. */
  lostNotes = 0;
  readonly vault = new Vault();
  /** By URL, so each server that has been the primary has its own. */
  private readonly pools = new Map<string, Pool>();
  private readonly prefix = `chaos${randomBytes(4).toString('hex')}`;

  constructor(readonly servers: Servers) {}

  /** The subscriber's queue in RabbitMQ. */
  get queue(): string {
    return `${this.prefix}.subscriber.events.0`;
  }

  replica(name: string): Replica {
    return this.replicas.find(({ process }) => process.name === name) as Replica;
  }

  replicasOf(service: Service): Replica[] {
    return this.replicas.filter(({ process }) => process.name.startsWith(service));
  }

  /** Migrates both services before either runs, since an event reaches only a subscriber that is bound. */
  async prepare(seed: number, orderEvery: number, replicas: number, logFolder: string): Promise<void> {
    const { prefix, servers } = this;
    for (const service of SERVICES) {
      await withClient(servers.postgres.primary.url, (admin) =>
        admin.query(`create database ${prefix}_${service}`),
      );
      await this.run(service, TABLES[service]);
    }
    for (let index = 0; index < replicas; index++) {
      for (const service of SERVICES) {
        const given = {
          service,
          seed,
          orderEvery,
          prefix,
          vault: this.vault.folder,
          databaseUrl: this.databaseOf(service),
        };
        this.replicas.push(await Replica.prepare(given, index, servers, logFolder));
      }
    }
    await Promise.all(SERVICES.map((service) => this.replica(replicaName(service, 0)).migrate()));
  }

  async start(): Promise<void> {
    for (const replica of this.replicas) {
      replica.process.on('died', (how) => {
        this.crashes.push(`${replica.process.name} ${how}`);
        replica.process.start().catch((error: Error) => this.crashes.push(error.message));
      });
    }
    await Promise.all(this.replicas.map(({ process }) => process.start()));
  }

  async restart(): Promise<void> {
    await Promise.all(this.replicas.map(({ process }) => process.kill()));
    // The server's end of a silenced connection outlives its process, and may hold locks.
    for (const { proxies } of this.replicas) proxies.postgres.forEach((proxy) => proxy.dropSilenced());
    await Promise.all(this.replicas.map((replica) => replica.start()));
  }

  /** Sends the replicas' new connections to the server that is now the primary, as a change in DNS would. */
  retarget(route: 'postgres' | 'redis'): void {
    const { url } = this.servers[route].primary;
    for (const { proxies } of this.replicas) proxies[route].forEach((proxy) => proxy.retarget(url));
  }

  async describeHealth(): Promise<string> {
    const lines = this.replicas.map(async (replica) => `${replica.process.name}: ${await replica.health()}`);
    return (await Promise.all(lines)).join('\n');
  }

  /** Goes straight to the primary, past the proxies, and waits out a restart or a failover. So `sql` must be safe to repeat. */
  query<Row extends object>(service: Service, sql: string, values?: unknown[]): Promise<Row[]> {
    return eventually(async () => (await this.poolOf(service).query<Row>(sql, values)).rows, {
      interval: 200,
    });
  }

  /** The rows of both services. */
  async queryBoth<Row extends object>(sql: string): Promise<Row[]> {
    return (await Promise.all(SERVICES.map((service) => this.query<Row>(service, sql)))).flat();
  }

  async count(service: Service, sql: string): Promise<number> {
    const [row] = await this.query<{ count: string }>(service, sql);
    return Number(row?.count);
  }

  /** Tries once, and may take long. */
  run<Row extends object>(service: Service, sql: string): Promise<Row[]> {
    return withClient(this.databaseOf(service), async (client) => (await client.query<Row>(sql)).rows);
  }

  async stop(): Promise<void> {
    await Promise.all(this.replicas.map((replica) => replica.dispose()));
    await Promise.all([...this.pools.values()].map((pool) => pool.end()));
    this.vault.remove();
  }

  private poolOf(service: Service): Pool {
    const url = this.databaseOf(service);
    const pool = this.pools.get(url) ?? openPool(url, QUERY_TIMEOUT_MS);
    this.pools.set(url, pool);
    return pool;
  }

  private databaseOf(service: Service): string {
    return databaseUrl(this.servers.postgres.primary.url, `${this.prefix}_${service}`);
  }
}
