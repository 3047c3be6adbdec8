import { KeyStreak } from '../../src/support/gather.js';

afterEach(() => jest.restoreAllMocks());

test.each([
  ['the same key follows at once', 'a', 'a', 1, 1, true],
  ['the same key follows later', 'a', 'a', 10, 1, false],
  ['another key follows', 'a', 'b', 1, 1, false],
  ['neither has a key', undefined, undefined, 1, 1, false],
  ['the key has a backlog', 'a', 'a', 1, 500, false],
])('the intake, when %s', async (_when, first, second, gapMs, found, waits) => {
  const clock = jest.spyOn(performance, 'now').mockReturnValue(0);
  const streak = new KeyStreak();
  await streak.gather(1, first);
  clock.mockReturnValue(gapMs);
  const gathering = streak.gather(found, second);
  const waited = await Promise.race([
    gathering.then(() => false),
    new Promise((resolve) => process.nextTick(resolve, true)),
  ]);
  await gathering;
  expect(waited).toBe(waits);
});
