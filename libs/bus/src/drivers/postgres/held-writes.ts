import type { Writable } from 'node:stream';
import timers from 'node:timers';

/** Taken now, since a test's fake timers would hold statements for ever. */
const { setImmediate } = timers;

let held: Writable[] = [];

function letGo(): void {
  const sockets = held;
  held = [];
  for (const socket of sockets) socket.uncork();
}

/**
 * Holds what is written to a socket until this turn of the event loop ends. Each write wakes another process or a
 * network card, so the code of many tasks runs faster back to back than with a write after each.
 */
export function holdWrites(socket: Writable): void {
  socket.cork();
  if (held.push(socket) === 1) setImmediate(letGo);
}
