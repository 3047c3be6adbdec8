import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ManagedProcess } from '@waybill/servers';
import { FAULTS, KINDS } from '../src/faults/index.js';
import { runChaos } from '../src/run.js';
import { startServers } from '../src/servers/index.js';

const NONE = {
  lost: 0,
  duplicated: 0,
  outOfOrder: 0,
  doubledRuns: 0,
  uncommitted: 0,
  missedRuns: 0,
  wrongKeys: 0,
  doubledSteps: 0,
  missedSteps: 0,
  missedUndos: 0,
  misplacedUndos: 0,
  strandedRuns: 0,
  missedEvents: 0,
  doubleWins: 0,
  wrongStepKeys: 0,
  lostChores: 0,
  doubledChores: 0,
  overLimit: 0,
  unfairRounds: 0,
  earlyEvents: 0,
  expiredRuns: 0,
};

describe('on real servers', () => {
  jest.setTimeout(480_000);
  let servers;

  beforeAll(async () => {
    execFileSync(process.execPath, ['../../scripts/compile.js'], { cwd: join(__dirname, '..') });
    servers = await startServers();
  });
  afterEach(() => jest.restoreAllMocks());
  afterAll(() => servers?.dispose());

  async function run(options, say = () => {}, signal) {
    const logFolder = mkdtempSync(join(tmpdir(), 'waybill-chaos-'));
    const report = await runChaos(servers, { seed: 1, ...options }, logFolder, say, signal);
    if (options.sabotage || signal || report.failures.length === 0) rmSync(logFolder, { recursive: true });
    else report.failures.push(`The replicas' logs are in ${logFolder}`);
    return report;
  }

  test('with one fault of each kind, every event has one effect, in order, and nothing stalls', async () => {
    const report = await run({ events: 3000, faults: KINDS.length });
    expect(report).toMatchObject({ failures: [], committed: 3000, violations: NONE });
    expect(report.applied).toEqual(Object.fromEntries(KINDS.map((kind) => [kind, 1])));
    expect(report.scheduleRuns).toBeGreaterThan(KINDS.length);
    expect(report.repeatedCalls).toBeGreaterThan(0);
    const { runs, completed, undone, eventWon, timeOutWon } = report.workflows;
    expect([runs, completed + undone]).toEqual([300, 300]);
    expect(Math.min(completed, undone, eventWon, timeOutWon)).toBeGreaterThan(0);
    expect(report.chores.debounced).toBeLessThan(report.scheduleRuns);
    expect(report.chores.leasedAtIntake).toBeGreaterThan(0);
    expect(Object.keys(report.stalls.byKind).sort()).toEqual(KINDS.toSorted());
  });

  test('a publisher that is slow to start misses none of the events that the schedule sends it', async () => {
    const { start } = ManagedProcess.prototype;
    jest.spyOn(ManagedProcess.prototype, 'start').mockImplementation(async function (...given) {
      if (this.name === 'publisher-1') await sleep(5000);
      return start.apply(this, given);
    });
    expect((await run({ events: 100, faults: 0, replicas: 1 })).failures).toEqual([]);
  });

  test.each([
    ['deduplication', 'duplicated'],
    ['order', 'outOfOrder'],
    ['limits', 'overLimit'],
    ['fairness', 'unfairRounds'],
  ])('with %s broken, the run fails on that count alone', async (sabotage, count) => {
    const { violations, failures } = await run({ events: 400, faults: 0, replicas: 1, sabotage });
    expect(violations[count]).toBeGreaterThan(0);
    expect(failures).toEqual([`${count}: ${violations[count]}`]);
  });

  // Side by side, since most of the time goes in waiting for the stranded runs.
  test('with steps, undos or timers broken, the run fails on that count alone', async () => {
    const counts = { steps: 'doubledSteps', undos: 'missedUndos', timers: 'strandedRuns' };
    const reports = await Promise.all(
      Object.keys(counts).map((sabotage) => run({ events: 200, faults: 0, replicas: 1, sabotage })),
    );
    expect(reports.map(({ failures }) => failures)).toEqual(
      Object.values(counts).map((count) => [expect.stringMatching(`^${count}: [1-9]`)]),
    );
  });

  test('with one key stuck while the others flow, the run fails on that stall alone', async () => {
    const only = ['cut connections'];
    const { failures, stalls } = await run({
      events: 400,
      faults: 1,
      only,
      replicas: 1,
      sabotage: 'progress',
    });
    expect(stalls.byKind['cut connections']).toBeGreaterThanOrEqual(stalls.limit);
    expect(failures).toEqual([
      expect.stringMatching(/^stall: .* s of wide-\d+ at batched after burst 1: cut/),
    ]);
  });

  test('a run goes on after a fault that fails, and reports when it is interrupted', async () => {
    const apply = jest.fn().mockRejectedValueOnce(new Error('it missed'));
    jest
      .spyOn(FAULTS['cut connections'], 'choices')
      .mockReturnValue([{ description: 'a stand-in', targets: [], apply }]);
    const interruption = new AbortController();
    const say = (line) => line.startsWith('Burst 3/') && interruption.abort(new Error('interrupted'));

    const options = { events: 400, faults: 5, only: ['cut connections'], replicas: 1 };
    const report = await run(options, say, interruption.signal);
    expect(report.applied).toEqual({ 'cut connections': 1 });
    expect(report.committed).toBeGreaterThan(0);
    expect(report.failures.slice(-2)).toEqual(['cut connections (a stand-in): it missed', 'interrupted']);
  });
});
