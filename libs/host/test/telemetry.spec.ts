import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { Injectable, Module } from '@nestjs/common';
import { defineEvent, defineJob, Handles, Subscriber } from '@waybill/bus';
import { createDatabase, eventually, startProxy } from '@waybill/harness';
import { connect } from 'amqplib';
import { z } from 'zod';
import { loadSettings } from '../src/settings/load.js';
import { demoUsers, startService } from '../src/testing/index.js';
import { notes, serversFor } from './notes-service.js';

const SECRET = 'hunter2';
const Charge = defineJob('notes.charge.v1', z.object({ card: z.string(), failures: z.int() }));
const Ordered = defineEvent('shop.ordered.v1', z.object({}));

@Injectable()
@Subscriber('billing')
class Billing {
  @Handles(Charge, { retry: [0, 0] })
  async charge({ card, failures }, ctx) {
    // The driver's error carries the statement's parameters.
    if (ctx.attempt <= failures) await ctx.manager.query('select $1::text, 1 / 0', [card]);
  }

  @Handles(Ordered)
  ordered() {}
}

@Module({ providers: [Billing] })
class BillingModule {}

const definition = { ...notes, modules: [...notes.modules, BillingModule] };
const opened = [];
afterEach(async () => {
  while (opened.length > 0) await opened.pop()();
});

async function start(env = {}, servers?) {
  servers ??= serversFor((await createDatabase()).url);
  const service = await startService(definition, { ...servers, env, overrides: { pollInterval: 20 } });
  opened.push(service.stop);
  const scrape = async () => (await fetch(`${service.url}/metrics`)).text();
  const ready = () => service.anonymous.get('/healthz/ready');
  return { ...service, scrape, ready };
}

describe('settings', () => {
  const read = (env) =>
    loadSettings(notes, 'migrate', {
      WAYBILL_DATABASE_URL: 'postgres://127.0.0.1/notes',
      WAYBILL_AMQP_URL: 'amqp://127.0.0.1',
      ...env,
    }).host.telemetry;
  const base = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://collector:4318/' };

  it.each([
    [{}, undefined, undefined],
    [{ OTEL_EXPORTER_OTLP_ENDPOINT: '' }, undefined, undefined],
    [base, 'http://collector:4318/v1/traces', 'http://collector:4318/v1/metrics'],
    [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'https://tempo/in' }, 'https://tempo/in', undefined],
    [{ ...base, OTEL_METRICS_EXPORTER: 'none' }, 'http://collector:4318/v1/traces', undefined],
    [{ ...base, OTEL_SDK_DISABLED: 'TRUE' }, undefined, undefined],
  ])('exports only to an endpoint that is named: %j', (env, traces, metrics) => {
    expect([read(env).traces?.url, read(env).metrics?.url]).toEqual([traces, metrics]);
  });

  it("refuses what it can't export to", () => {
    expect(() =>
      read({ OTEL_EXPORTER_OTLP_ENDPOINT: 'collector:4317', OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }),
    ).toThrow(/OTEL_EXPORTER_OTLP_ENDPOINT: expected a URL[^]*OTEL_EXPORTER_OTLP_PROTOCOL: .*gRPC/);
  });
});

it("serves the process's own figures, and a blocked event loop shows in them", async () => {
  const { scrape } = await start();
  const read = async (name) =>
    Number(
      new RegExp(`^waybill_process_${name}\\{service="notes".*\\} (\\S+)$`, 'm').exec(await scrape())?.[1],
    );
  expect(await read('start_time_seconds')).toBeCloseTo(performance.timeOrigin / 1000);
  expect(await read('heap_used_bytes')).toBeLessThan(await read('heap_limit_bytes'));
  expect(await read('resident_memory_bytes')).toBeGreaterThan(1e6);

  const usedBefore = await read('cpu_seconds_total');
  const blockMs = 1000 * (await read('event_loop_delay_seconds')) + 300;
  // Garbage, so that the collector has to run.
  for (const until = performance.now() + blockMs; performance.now() < until;) JSON.parse('[{}, {}, {}]');
  await eventually(async () => (await read('event_loop_delay_seconds')) > (blockMs - 100) / 1000);
  await eventually(async () => (await read('gc_seconds_count')) > 0);
  expect(await read('cpu_seconds_total')).toBeGreaterThan(usedBefore);
});

it('serves /metrics with no token, names routes by pattern, and drops a series that has ended', async () => {
  const service = await start();
  await service.anonymous.get(`/files/${SECRET}`);
  await service.anonymous.get(`/${SECRET}`);
  await service.dataSource.query("select waybill.ops_pause('ada', 'queue', 'default')");
  await eventually(async () => expect(await service.scrape()).toMatch(/^waybill_pause_age_seconds\{/m));
  const text = await service.scrape();
  expect(text).toContain('waybill_outbox_oldest_pending_age_seconds{service="notes"} 0\n');
  expect(text).toContain('_count{service="notes",method="GET",route="/files/:signature",status="200"} 1\n');
  expect(text).not.toContain(SECRET);

  await service.dataSource.query("select waybill.ops_resume('ada', 'queue', 'default')");
  await eventually(async () => expect(await service.scrape()).toMatch(/^waybill_workers\{.* 1$/m));
  await eventually(async () => expect(await service.scrape()).not.toContain('waybill_pause_age_seconds'));
});

it("exports protobuf by default, and a collector's outage costs one line and no request", async () => {
  const received = [];
  let [status, refused] = [400, 0];
  const collector = createServer(async (request, response) => {
    const body = (await buffer(request)).toString('latin1');
    if (status === 200) received.push({ path: request.url, type: request.headers['content-type'], body });
    else refused += 1;
    response.writeHead(status, { Connection: 'close' }).end();
  });
  await once(collector.listen(0, '127.0.0.1'), 'listening');
  opened.push(() => collector.close());
  const service = await start({
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${collector.address().port}`,
    OTEL_METRIC_EXPORT_INTERVAL: '200',
  });
  await eventually(() => refused >= 3);
  expect((await service.anonymous.get('/files/a')).status).toBe(200);
  expect(service.logs.filter(({ msg }) => msg === 'The export of metrics is failing')).toHaveLength(1);

  status = 200;
  const traceId = 'ab'.repeat(16);
  await service.anonymous.get(`/files/${SECRET}`, { traceparent: `00-${traceId}-${'cd'.repeat(8)}-01` });
  const sent = (path, text) => ({
    path,
    type: 'application/x-protobuf',
    body: expect.stringContaining(text),
  });
  await eventually(() => expect(received).toContainEqual(sent('/v1/metrics', 'waybill_workers')));
  await service.stop();
  await eventually(() => expect(received).toContainEqual(sent('/v1/traces', 'GET /files/:signature')));
  expect(service.logs).toContainEqual(expect.objectContaining({ route: '/files/:signature', traceId }));
  expect(JSON.stringify(received)).not.toContain(SECRET);
});

it('logs one line an execution: warn before a retry, one error for a dead letter, and no payload', async () => {
  const service = await start({ WAYBILL_LOG_LEVEL: 'trace' });
  const linesOf = async (failures, count) => {
    const { id } = await service.bus.enqueue(Charge, { card: SECRET, failures });
    const lines = () => service.logs.filter(({ messageId }) => messageId === id);
    await eventually(() => lines().length >= count);
    return lines;
  };
  const [recovering, dying] = await Promise.all([linesOf(1, 2), linesOf(9, 3)]);
  await service.as(demoUsers.shipper).post('/notes', { text: `forbidden ${SECRET}` });
  await service.stop();

  const ids = { handler: Charge.name, taskId: expect.any(String), correlationId: expect.any(String) };
  expect(recovering()).toMatchObject([
    { ...ids, level: 'warn', attempt: 1, outcome: 'retried', cause: 'division by zero' },
    { ...ids, level: 'info', attempt: 2, outcome: 'completed' },
  ]);
  expect(dying()).toMatchObject([{ level: 'warn' }, { level: 'warn' }, { ...ids, level: 'error' }]);
  expect(service.logs.filter(({ msg }) => msg === 'dead letter')).toHaveLength(1);
  const logged = JSON.stringify(service.logs);
  expect(logged).not.toContain(SECRET);
  expect(logged).not.toContain(await service.token(demoUsers.shipper).then((token) => token.split('.')[0]));
});

describe("a worker's readiness", () => {
  it('is degraded while its connection is open and nothing is consumed', async () => {
    const servers = serversFor((await createDatabase()).url);
    const first = await start({ WAYBILL_ROLE: 'worker' }, servers);
    await first.stop();
    // The queue has one active consumer. This one takes its place, and never acknowledges.
    const connection = await connect(servers.amqpUrl);
    opened.push(() => connection.close());
    const channel = await connection.createChannel();
    await channel.prefetch(1);
    await channel.consume(`${servers.prefix}.notes.events.0`, () => undefined);
    const worker = await start({ WAYBILL_ROLE: 'worker' }, servers);
    await eventually(async () => expect((await worker.ready()).body.status).toBe('healthy'));

    for (const messageId of ['a', 'b', 'c'])
      channel.publish(`${servers.prefix}.events`, Ordered.name, Buffer.from('{}'), { messageId });
    const intake = { status: 'degraded', detail: expect.stringMatching(/no replica is storing/) };
    await eventually(async () =>
      expect(await worker.ready()).toMatchObject({ status: 200, body: { checks: { intake } } }),
    );
    expect(await worker.scrape()).toContain('waybill_health_check_failing{service="notes",check="intake"} 1');
    await channel.close();
    await eventually(async () => expect((await worker.ready()).body.status).toBe('healthy'));
  });

  it("is unhealthy while it can't claim, though the database answers; an outage logs each cause once", async () => {
    const database = await createDatabase();
    const proxy = await startProxy(database.url);
    opened.push(() => proxy.close());
    const worker = await start({ WAYBILL_ROLE: 'worker' }, serversFor(proxy.url));
    const expectReady = (status, checks) =>
      eventually(async () => expect(await worker.ready()).toMatchObject({ status, body: { checks } }));

    await database.query('alter function waybill.claim rename to hidden');
    await expectReady(503, { database: { status: 'healthy' }, worker: { status: 'unhealthy' } });
    await database.query('alter function waybill.hidden rename to claim');
    await expectReady(200, { worker: { status: 'healthy' } });

    const before = worker.logs.length;
    await proxy.refuse();
    await eventually(async () => expect(await worker.scrape()).not.toContain('waybill_workers'));
    expect((await worker.anonymous.get('/healthz/live')).status).toBe(200);
    const logged = worker.logs.slice(before).map(({ msg }) => msg);
    expect(logged).not.toEqual([]);
    expect(logged).toEqual([...new Set(logged)]);
    await proxy.restore();
    await expectReady(200, { worker: { status: 'healthy' } });
  });
});
