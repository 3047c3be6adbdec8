import {
  constants,
  monitorEventLoopDelay,
  type PerformanceEntry,
  PerformanceObserver,
} from 'node:perf_hooks';
import { getHeapStatistics } from 'node:v8';
import type { Meter } from '@opentelemetry/api';

/** Node samples the delay with a timer, so a finer one would cost an idle process more than all its other work. */
const SAMPLE_MS = 100;
/** A delay is reported for one to two of these, so that a scrape each 30 s misses none. */
const WINDOW_MS = 30_000;

const GC_SECONDS = [0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1];
const GC_KINDS: Record<number, string> = {
  [constants.NODE_PERFORMANCE_GC_MINOR]: 'minor',
  [constants.NODE_PERFORMANCE_GC_MAJOR]: 'major',
};

/** Publishes what Node knows of this process. Returns the function that ends it. */
export function observeProcess(meter: Meter, service: string): () => void {
  const gauge = (name: string, description: string, read: () => number): void =>
    meter
      .createObservableGauge(`waybill_process_${name}`, { description })
      .addCallback((result) => result.observe(read(), { service }));
  const delay = watchEventLoop();
  gauge('start_time_seconds', 'When the process started', () => performance.timeOrigin / 1000);
  gauge('event_loop_delay_seconds', 'The longest recent delay of the event loop', delay.longest);
  gauge('heap_used_bytes', 'The JavaScript heap in use', () => getHeapStatistics().used_heap_size);
  gauge('heap_limit_bytes', 'The most that the heap may grow to', () => getHeapStatistics().heap_size_limit);
  gauge('resident_memory_bytes', 'All memory that the process has in RAM', () => process.memoryUsage.rss());

  meter
    .createObservableCounter('waybill_process_cpu_seconds_total', { description: 'Processor time used' })
    .addCallback((result) => {
      for (const [mode, microseconds] of Object.entries(process.cpuUsage()))
        result.observe(microseconds / 1e6, { service, mode });
    });

  const pauses = meter.createHistogram('waybill_process_gc_seconds', {
    description: 'Pauses for garbage collection',
    advice: { explicitBucketBoundaries: GC_SECONDS },
  });
  const collections = new PerformanceObserver((list) => {
    // Node's types leave out the detail of a collection's entry.
    for (const { duration, detail } of list.getEntries() as (PerformanceEntry & {
      detail: { kind: number };
    })[])
      pauses.record(duration / 1000, {
        service,
        kind: GC_KINDS[detail.kind] ?? 'other',
      });
  });
  collections.observe({ entryTypes: ['gc'] });

  return () => {
    collections.disconnect();
    delay.stop();
  };
}

/** Reading resets nothing, since Prometheus and an OTLP exporter may both read. */
function watchEventLoop(): { longest(this: void): number; stop(): void } {
  const samples = monitorEventLoopDelay({ resolution: SAMPLE_MS });
  let earlier = 0;
  samples.enable();
  const timer = setInterval(() => {
    earlier = samples.max;
    samples.reset();
  }, WINDOW_MS).unref();
  return {
    // A sample is the time between two firings of the timer, in nanoseconds.
    longest: () => Math.max(0, Math.max(earlier, samples.max) / 1e6 - SAMPLE_MS) / 1000,
    stop: () => {
      clearInterval(timer);
      samples.disable();
    },
  };
}
