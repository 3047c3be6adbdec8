import { randomUUID } from 'node:crypto';
import { TestBus } from '@waybill/bus/testing';
import { createDatabase, eventually, startProxy, testServers, uniquePrefix } from '@waybill/harness';
import { demoUsers, startService } from '@waybill/host/testing';
import { DeliverNews } from '../../src/delivery/jobs.js';
import { SendMail } from '../../src/mail/mail-queue.js';
import { notifications } from '../../src/service.js';
import { startMailServer } from './mail-server.js';
import { answerAsPeers, contractOf, users } from './peers.js';

/** The service, with stand-ins for its peers and a real SMTP server behind a proxy. */
export async function startSystem() {
  const shared = {
    redisUrl: testServers().redisUrl,
    prefix: uniquePrefix(),
    overrides: { pollInterval: 50 },
  };
  const smtp = await startMailServer();
  const smtpProxy = await startProxy(smtp.url);
  const database = await createDatabase();
  const env = {
    WAYBILL_SMTP_URL: smtpProxy.url,
    WAYBILL_MAIL_FROM: 'mail@freight.example',
    WAYBILL_BRAND_NAME: 'Example Freight',
    // Longer than any test, so a shipment's mail goes out only when the test moves the clock.
    WAYBILL_MAIL_DELAY: '30m',
  };
  Object.values(demoUsers).forEach((user) => users.set(user.id, user));

  const started = [];
  const start = async (options) => {
    const running = await startService(notifications, { ...shared, databaseUrl: database.url, ...options });
    started.push(running);
    return running;
  };
  const service = await start({ env });
  const bus = new TestBus(service.app);
  answerAsPeers(bus);

  const query = (sql, values?) => service.dataSource.query(sql, values);
  const liveTasks = () =>
    query(`select name, state, failures, waiting_for, attempts from waybill.task
                    where not done and state <> 'dead'`);
  const advance = (duration) => bus.advanceClock(duration);

  /** Delivers each kind's event or events, and waits until the inbox is written and the mail is queued. */
  async function publish(events: Record<string, unknown>, actor?) {
    for (const [kind, some] of Object.entries(events)) {
      for (const event of [some].flat()) await bus.deliver(contractOf[kind], event, { userId: actor?.id });
    }
    // Not `settle`, which would also wait for a mail that a test is holding.
    await eventually(async () => {
      expect((await liveTasks()).filter((task) => task.name !== SendMail.name)).toEqual([]);
      // No claim takes a mail until a worker has named its group.
      expect(await query(`select id from waybill.task where group_name = ''`)).toEqual([]);
    });
  }

  return {
    service,
    bus,
    query,
    smtp,
    smtpProxy,
    advance,
    publish,
    liveTasks,
    /** The results of all deliveries so far, oldest first. A task reaches the history a little after it is done. */
    async deliveries() {
      await eventually(async () => expect(await query('select from waybill.task where done')).toEqual([]));
      const rows = await query('select result from waybill.history where name = $1 order by id', [
        DeliverNews.name,
      ]);
      return rows.map(({ result }) => result);
    },
    async startApiReplica(options = {}) {
      const replica = await start({ migrate: false, env: { ...env, WAYBILL_ROLE: 'api' }, ...options });
      bus.attach(replica.app);
      return replica;
    },

    /** Lets the delay pass, and waits until no mail is left to send. */
    async sendQueuedMail() {
      await advance('30m');
      await eventually(async () => expect(await liveTasks()).toEqual([]));
    },

    addUser(organization, role = 'customer', name = 'Pat Doe') {
      const id = randomUUID();
      const user = { id, email: `${id}@example.com`, name, role, organization };
      users.set(id, user);
      return user;
    },

    mailTo: (user) => smtp.accepted.filter((mail) => mail.recipients.includes(user.email)),
    inboxOf: async (user) => (await service.as(user).get('/notifications?limit=200')).body.items,

    async stop() {
      await Promise.all(started.map((running) => running.stop()));
      await smtpProxy.close();
      await smtp.close();
    },
  };
}
