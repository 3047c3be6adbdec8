import 'reflect-metadata';
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Bus, claimCheck, encryption, folderStore, Locks, WaybillModule } from '@waybill/bus';
import { DataSource } from 'typeorm';
import { Chores, PublishersChores } from './chores.js';
import { Billed, Delayed, Narrow, Ordered, Paid, Sealed, ticking, Unkeyed, Wide } from './contracts.js';
import { Fulfilment } from './fulfilment.js';
import { Payer, Publisher } from './publisher.js';
import { CLAIM_CHECK_OVER, keyRing } from './secrets.js';
import { settings } from './settings.js';
import { Batched, External, Jobs, Single } from './subscriber.js';
import { LEASE_MS } from './tables.js';

const { service, prefix, databaseUrl, amqpUrl, redisUrl, port, migrate, vault, pipelineKeys } = settings;
const onlyMigrates = process.argv[2] === 'migrate';

const { providers, options } = {
  publisher: {
    providers: [Publisher, Payer, PublishersChores],
    options: { publishes: [Wide, Sealed, Narrow, Ordered, Paid], pipelineKeys },
  },
  subscriber: {
    providers: [Single, Batched, External, Jobs, Fulfilment, Chores],
    options: { schedules: [ticking], publishes: [Billed, Delayed, Unkeyed] },
  },
}[service];

const dataSource = await new DataSource({ type: 'postgres', url: databaseUrl, poolSize: 12 }).initialize();
const timing = { lease: LEASE_MS, shutdownDeadline: '2s' } as const;
const codecs = [
  encryption(keyRing(Number(readFileSync(join(vault, service), 'utf8')))),
  // Soon enough for the sweeper to meet bodies that are still needed.
  claimCheck({ store: folderStore(join(vault, 'bodies')), over: CLAIM_CHECK_OVER, sweepAfter: '1 minute' }),
];

@Module({
  imports: [
    WaybillModule.forRoot({
      service,
      prefix,
      dataSource,
      amqpUrl,
      redisUrl,
      migrate,
      codecs,
      ...timing,
      ...options,
      ...(onlyMigrates && { roles: [], migrate: false }),
    }),
  ],
  providers,
})
class Replica {}

const app = await NestFactory.createApplicationContext(Replica, { logger: ['error'] });
app.enableShutdownHooks();
const [bus, locks] = [app.get(Bus), app.get(Locks)];
// A line for each task would cost a long run minutes.
bus.logger.level = 'warn';

if (onlyMigrates) {
  await bus.migrator.migrate();
  process.exit(0);
}

async function answer(path?: string): Promise<string> {
  if (path !== '/lock') return JSON.stringify(bus.health());
  return locks.withLock(randomUUID(), () => 'taken').catch(String);
}

createServer(({ url }, response) => void answer(url).then((text) => response.end(text))).listen(
  port,
  '127.0.0.1',
);
