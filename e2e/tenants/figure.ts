import { type Figure, round } from '../bench/rig';
import type { Timings } from './neighbour';
import type { Outcome, Trial } from './trial';

const TARGETS = { startMs: 250, alertMs: 1000, healthMs: 250, peakMb: 800 };

function timing(name: string, { slowest, unanswered }: Timings, most: number): [string, boolean] {
  return [`${name} ${unanswered > 0 ? 'over ' : ''}${round(slowest)} ms`, slowest <= most && unanswered === 0];
}

/** A trial as a line of the benchmark, with whatever misses its target in bold. */
export function figureOf(what: string, { start, alert, health, slots, tasks, peakMb, faults }: Trial): Figure {
  const parts: [text: string, isMet: boolean][] = [
    timing('start', start, TARGETS.startMs),
    timing('alert', alert, TARGETS.alertMs),
    [`${slots.missed} of ${slots.due} slots missed`, slots.missed === 0],
    timing('`/healthz`', health, TARGETS.healthMs),
    [`${round(peakMb)} MB`, peakMb <= TARGETS.peakMb],
  ];
  if (tasks.lost > 0) parts.push([`${tasks.lost} of ${tasks.held} running tasks lost or stuck`, false]);
  if (faults.length > 0) parts.push([`${faults.length} error(s)`, false]);
  return {
    what,
    measured: parts.map(([text, isMet]) => (isMet ? text : `**${text}**`)).join('; '),
    target: `${TARGETS.startMs} ms; ${round(TARGETS.alertMs)} ms; 0; ${TARGETS.healthMs} ms; ${TARGETS.peakMb} MB`,
    met: parts.every(([, isMet]) => isMet),
  };
}

export function describeOutcome({ progress, isFinished, refusals }: Outcome): string {
  const done = progress ? `${progress.done} of ${progress.of} done${isFinished ? '' : ' so far'}` : 'progress unknown';
  return refusals.length > 0 ? `${done}; refused: ${refusals[0]}` : done;
}
