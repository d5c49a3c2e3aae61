import { type GraphQLFormattedError, locatedError } from 'graphql';
import type { Refusal } from '../../runtime/errors';
import type { Runtime } from '../../runtime/runtime';
import type { Context } from '../../workspaces/access/access';
import { MOST_ERRORS, publicErrors } from '../errors';
import { answerRefusal, LARGEST_RESPONSE } from '../limits';
import { complete, type Execution, type Path } from './complete';
import { createSlicer } from './pacing';
import type { Selection } from './plan';
import { between, type Text } from './text';

/** A result as JSON. Its memory is held until `release`, which must be called once it has been sent or given up. */
export interface Answer {
  text: Text;
  errors?: GraphQLFormattedError[];
  release(): void;
}

export interface Executable {
  /** Never rejects. A subscription's `root` is one event. */
  answer(root?: unknown): Promise<Answer>;
  /** The same, but null for an answer that is large enough to hold memory. */
  answerIfSmall(root: unknown): Promise<Answer | null>;
}

/** An answer that needs no more memory than this takes none from the meter, so that it never waits for any. */
const SMALL = 32 * 1024;
/** What a character of the answer takes, with the garbage that writing it leaves; and what a value takes before it is written. */
const BYTES_PER_CHARACTER = 2;
const BYTES_PER_VALUE = 32;

const keysOf = (path: Path | undefined): Path['key'][] => (path ? [...keysOf(path.prev), path.key] : []);

export function executable(
  { meter, log }: Pick<Runtime, 'meter' | 'log'>,
  plan: Selection,
  context: Context,
  isMutation: boolean,
): Executable {
  const done = isMutation ? new Map() : undefined;

  /** Executes once. If `grow` refuses the memory that it needs, the result is that amount. */
  async function attempt(root: unknown, allowed: number, grow: (bytes: number) => boolean) {
    const failures: unknown[] = [];
    let [cost, characters, room] = [0, 0, allowed];
    let stopped: Refusal | number | undefined;
    const execution: Execution = {
      context,
      done,
      inSlice: createSlicer(() => meter.slice(context.account(), context.isWorker ? 'first' : 'last')),
      spend(moreCost, moreCharacters) {
        if (stopped) return false;
        cost += moreCost;
        characters += moreCharacters;
        stopped = answerRefusal(cost, characters);
        const needed = Math.min(Math.max(characters * BYTES_PER_CHARACTER, cost * BYTES_PER_VALUE), LARGEST_RESPONSE);
        if (!stopped && needed > room) {
          room = Math.min(Math.ceil(needed * 1.25), LARGEST_RESPONSE);
          if (!grow(room)) stopped = room;
        }
        return !stopped;
      },
      report(error, { info }, path) {
        if (failures.length < MOST_ERRORS) failures.push(locatedError(error, info.fieldNodes, keysOf(path)));
      },
    };
    const data = await complete(execution, plan, root);
    if (typeof stopped === 'number') return stopped;
    const errors = stopped || failures.length > 0 ? publicErrors(stopped ? [stopped] : failures, log) : undefined;
    const end = errors ? `,"errors":${JSON.stringify(errors)}}` : '}';
    return {
      text: between('{"data":', (!stopped && data) || 'null', end),
      errors,
      characters: stopped ? 0 : characters,
    };
  }

  return {
    /**
     * An answer that runs out of memory is dropped, and begun again once there is more. If it waited with what it has, many
     * could fill the memory and wait for each other.
     */
    async answer(root) {
      let holding: ReturnType<typeof meter.memory.open> | undefined;
      const held = () => {
        holding ??= meter.memory.open(context.account(), 'answers');
        return holding;
      };
      for (let allowed = SMALL; ; ) {
        const result = await attempt(root, allowed, (bytes) => held().resize(bytes));
        if (typeof result !== 'number') {
          holding?.resize(Math.min(result.characters * BYTES_PER_CHARACTER, LARGEST_RESPONSE));
          return { text: result.text, errors: result.errors, release: () => holding?.release() };
        }
        allowed = Math.min(result * 4, LARGEST_RESPONSE);
        await held().waitFor(allowed);
      }
    },
    async answerIfSmall(root) {
      const result = await attempt(root, SMALL, () => false);
      return typeof result === 'number' ? null : { text: result.text, errors: result.errors, release() {} };
    },
  };
}
