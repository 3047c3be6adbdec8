import { appendFile } from 'node:fs/promises';
import { IMAGE_MEMORY, ManagedProcess } from '@waybill/servers';
import { answers, httpUrl, mainOf, type Stack } from './context.js';
import type { ServiceEnvironment } from './environment.js';
import type { Service } from './services.js';

/** Two export workers show that a schedule fires once, and that one takes over from the other. */
const workersOf = (service: Service): string[] =>
  service === 'export' ? ['export-worker-1', 'export-worker-2'] : [`${service}-worker`];

/** Keeps the settings that a service was migrated with, for `waybill migrate`. */
export const migrationFile = (service: Service): string => `${service}-migration.json`;

/** Brings the service's database and broker topology up to date, and loads its demo data the first time. */
export async function migrate(
  stack: Stack,
  service: Service,
  { env, database }: ServiceEnvironment,
): Promise<void> {
  const asOwner = {
    WAYBILL_DATABASE_URL: database.owner,
    WAYBILL_DATABASE_API_ROLE: new URL(database.api).username,
    WAYBILL_DATABASE_WORKER_ROLE: new URL(database.worker).username,
    WAYBILL_DATABASE_OPS_ROLE: new URL(database.ops).username,
  };
  const settings = Object.entries({ ...env, ...asOwner }).filter(([name]) => name.startsWith('WAYBILL_'));
  stack.home.write(migrationFile(service), Object.fromEntries(settings));
  const output = await stack.supervisor
    .run({
      command: process.execPath,
      args: [mainOf(service), 'migrate', '--seed'],
      env: { ...env, ...asOwner },
    })
    .catch((cause: Error) => {
      throw new Error(`Migrating ${service} failed: ${cause.message}`, { cause });
    });
  await appendFile(stack.home.logFile(`${service}-migrate`), output, { mode: 0o600 });
}

/** Starts the service's api and worker processes, and returns its URL. */
export async function startService(
  stack: Stack,
  service: Service,
  { env, database, apiPort }: ServiceEnvironment,
): Promise<string> {
  const as = (role: 'api' | 'worker'): NodeJS.ProcessEnv => ({
    ...env,
    WAYBILL_ROLE: role,
    WAYBILL_DATABASE_URL: database[role],
  });
  const [url] = await Promise.all([
    startApp(stack, { app: service, name: `${service}-api`, env: as('api'), port: apiPort }),
    ...workersOf(service).map((name) => startApp(stack, { app: service, name, env: as('worker') })),
  ]);
  stack.report(`  ${service} is ready`);
  return url;
}

/** Runs the package `@waybill/<app>`, which takes WAYBILL_HTTP_PORT and answers `/healthz/ready`. Returns its URL. */
export async function startApp(
  { home, allocations, supervisor }: Stack,
  { app, name, env, port }: { app: string; name: string; env: NodeJS.ProcessEnv; port?: number },
): Promise<string> {
  port ??= await allocations.port(name);
  const health = `${httpUrl(port)}/healthz/ready`;
  const child = new ManagedProcess({
    name,
    command: process.execPath,
    args: [...IMAGE_MEMORY.args, mainOf(app)],
    env: { ...IMAGE_MEMORY.env, ...env, WAYBILL_HTTP_PORT: `${port}` },
    logFile: home.logFile(name),
    ports: [port],
    isReady: () => answers(health),
  });
  await supervisor.start(child, 'service', health);
  return httpUrl(port);
}
