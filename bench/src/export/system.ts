// hub and export as separate processes, from their builds, on private servers.
import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { signDevToken } from '@waybill/host/demo';
import {
  byRole,
  freePort,
  generateSecret,
  IMAGE_MEMORY,
  ManagedProcess,
  provisionDatabase,
  roleNames,
  type Server,
  startPostgres,
  startRabbit,
  startRedis,
  withClient,
} from '@waybill/servers';
import type pg from 'pg';
import { inCheckout } from '../checkout.js';
import type { Defer } from '../deferring.js';

type Service = 'hub' | 'export';
export type User = Parameters<typeof signDevToken>[0];

export interface System {
  start(service: Service, role: 'api' | 'worker', env?: Record<string, string>): Promise<ManagedProcess>;
  /** Calls export's API. The caller states the type of the answer. */
  call<Answer>(this: void, user: User, method: string, path: string): Promise<Answer>;
}

const mainOf = (service: Service): string => inCheckout(`apps/${service}/dist/main.js`);

/** `shipments` is a count for each organisation. `defer` is given what must be done at the end. */
export async function startSystem(shipments: Record<string, number>, defer: Defer): Promise<System> {
  const folder = await mkdtemp(join(tmpdir(), 'waybill-bench-'));
  defer(() => rm(folder, { recursive: true }));
  const kept = (server: Server): Server => (defer(() => server.dispose()), server);
  const [postgres, rabbit, redis] = await Promise.all([
    startPostgres().then(kept),
    startRabbit().then(kept),
    startRedis().then(kept),
  ]);
  const apiPort = await freePort();
  const url = `http://127.0.0.1:${apiPort}`;
  const key = generateSecret() + generateSecret();
  const common = {
    WAYBILL_ENV: 'development',
    WAYBILL_AMQP_URL: rabbit.url,
    WAYBILL_REDIS_URL: redis.url,
    WAYBILL_AUTH_DEV_KEY: key,
    WAYBILL_LINK_KEY: key,
    WAYBILL_PUBLIC_URL: url,
    WAYBILL_STORAGE_FOLDER: join(folder, 'files'),
  };

  async function migrated(service: Service): ReturnType<typeof provisionDatabase> {
    const urls = await provisionDatabase(postgres.url, service, byRole(generateSecret));
    const { api, worker } = roleNames(service);
    const env = {
      ...common,
      WAYBILL_DATABASE_URL: urls.owner,
      WAYBILL_DATABASE_API_ROLE: api,
      WAYBILL_DATABASE_WORKER_ROLE: worker,
    };
    await promisify(execFile)(process.execPath, [mainOf(service), 'migrate'], { env });
    return urls;
  }
  const databases = { hub: await migrated('hub'), export: await migrated('export') };
  await withClient(databases.hub.owner, (client) => addShipments(client, shipments));

  async function start(service: Service, role: 'api' | 'worker', env = {}): Promise<ManagedProcess> {
    const port = service === 'export' && role === 'api' ? apiPort : await freePort();
    const child = new ManagedProcess({
      name: `${service} ${role}`,
      command: process.execPath,
      args: [...IMAGE_MEMORY.args, mainOf(service)],
      env: {
        ...IMAGE_MEMORY.env,
        ...common,
        ...env,
        WAYBILL_ROLE: role,
        WAYBILL_HTTP_PORT: `${port}`,
        WAYBILL_DATABASE_URL: databases[service][role],
      },
      logFile: join(folder, `${service}-${role}.log`),
      ports: [port],
      isReady: async () => (await fetch(`http://127.0.0.1:${port}/healthz/ready`)).ok,
    });
    defer(() => child.kill());
    await child.start();
    return child;
  }

  async function call<Answer>(user: User, method: string, path: string): Promise<Answer> {
    const headers = { Authorization: `Bearer ${await signDevToken(user, key)}` };
    const response = await fetch(url + path, { method, headers });
    if (!response.ok)
      throw new Error(`${method} ${path} answered ${response.status}: ${await response.text()}`);
    return (await response.json()) as Answer;
  }

  return { start, call };
}

/** References are numbered from 1 in each organisation, so that a file's can be added up and checked. */
async function addShipments(client: pg.Client, shipments: Record<string, number>): Promise<void> {
  for (const [organization, count] of Object.entries(shipments)) {
    await client.query('insert into organizations (code, name) values ($1, $1)', [organization]);
    await client.query(
      `insert into shipments (organization, reference, status, mode, origin, destination, etd, eta, weight_kg, volume_m3, description, created_at)
       select $1, 'SHP-' || n, (array['booked', 'in_transit', 'arrived', 'delivered'])[1 + n % 4], (array['air', 'sea', 'road'])[1 + n % 3],
         (array['DEFRA', 'CNSHA', 'NLRTM', 'SGSIN', 'GBLHR'])[1 + n % 5], (array['USNYC', 'BRSSZ', 'AEDXB'])[1 + n % 3],
         now() + n * interval '1 minute', now() + n * interval '2 minutes', n % 20000 + 0.5, n % 600 / 8.0,
         'Machine parts, lot ' || substr(md5(n::text), 1, 24), now() - ($2 - n) * interval '10 seconds'
       from generate_series(1, $2::int) as n`,
      [organization, count],
    );
  }
  await client.query('vacuum analyze shipments');
}
