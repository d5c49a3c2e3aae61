import {
  type GraphQLLeafType,
  GraphQLList,
  GraphQLNonNull,
  type GraphQLOutputType,
  type GraphQLResolveInfo,
} from 'graphql';
import { isPromise } from 'graphql/jsutils/isPromise.js';
import type { LazyList } from '../../graphql/lists';
import { type Awaitable, after, all, type createSlicer, listWindow, WHOLE_SLICE, WINDOW } from './pacing';
import type { FieldPlan, Selection } from './plan';
import { between, joined, type Text } from './text';

export interface Path {
  prev: Path | undefined;
  key: string | number;
}

export interface Execution {
  context: unknown;
  inSlice: ReturnType<typeof createSlicer>;
  /** Counts towards the limits. Once it has said false, it always does, and no more work is begun. */
  spend(cost: number, characters: number): boolean;
  report(error: unknown, plan: FieldPlan, path: Path): void;
  /** For a mutation, what its root fields returned. An execution that is begun again must not repeat them. */
  done?: Map<FieldPlan, Promise<unknown>>;
}

/** Null for a failure, which spreads up to the nearest field that may be null. No promise of one is ever rejected. */
type Outcome = Awaitable<Text | null>;

/** A list of scalars that is no longer than this is not worth a place in a window. */
const SHORT_LIST = 100;

const isWhole = (parts: (Text | null)[]): parts is Text[] => !parts.includes(null);

/** Does the groups one after another, and stops at the first that fails. */
function inSequence(open: string, count: number, group: (index: number) => Outcome[], close: string): Outcome {
  if (count === 1) return after(all(group(0)), (parts) => (isWhole(parts) ? joined(open, parts, close) : null));
  return (async () => {
    const texts: Text[] = [];
    for (let index = 0; index < count; index++) {
      const parts = await all(group(index));
      if (!isWhole(parts)) return null;
      // A part of a lazy list may turn out to be empty.
      const text = joined('', parts, '');
      if (text) texts.push(text);
    }
    return joined(open, texts, close);
  })();
}

/**
 * Executes an operation as the GraphQL specification says, but in slices, and straight into JSON text. So a resolved object
 * is let go as soon as it is written, and the size of the answer is known while it grows.
 */
export function complete({ context, inSlice, spend, report, done }: Execution, top: Selection, root: unknown): Outcome {
  const windows: ReturnType<typeof listWindow>[] = [];

  function fail(error: unknown, plan: FieldPlan, path: Path) {
    report(error, plan, path);
    return null;
  }

  function ofObject({ groups }: Selection, source: unknown, path: Path | undefined): Outcome {
    const group = (index: number) => (groups[index] ?? []).map((plan) => ofField(plan, source, path));
    return inSequence('{', groups.length, group, '}');
  }

  function ofField(plan: FieldPlan, source: unknown, prev: Path | undefined): Outcome {
    const { field, label } = plan;
    const run = () =>
      spend(plan.costOfCall, label.length + 1)
        ? after(ofPlace(plan, field.type, resolved(plan, source), { prev, key: plan.key }), (text) =>
            text === null ? null : between(label, text, ''),
          )
        : null;
    return field.resolve ? inSlice(field.args.length > 0 ? WHOLE_SLICE : 1, run) : run();
  }

  function resolved(plan: FieldPlan, source: unknown): unknown {
    const { field, args, info } = plan;
    if (args instanceof Error) return args;
    const call = () =>
      field.resolve
        ? field.resolve(source, args, context, info as GraphQLResolveInfo)
        : (source as Record<string, unknown>)[field.name];
    try {
      if (!done || plan.depth > 0) return call();
      if (!done.has(plan)) done.set(plan, (async () => call())());
      return done.get(plan);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** A field or an item, which is where a failure stops if it may be null. */
  function ofPlace(plan: FieldPlan, type: GraphQLOutputType, value: unknown, path: Path): Outcome {
    const outcome = isPromise(value)
      ? Promise.resolve(value).then(
          (settled) => inSlice(0, () => ofValue(plan, type, settled, path)),
          (error) => fail(error, plan, path),
        )
      : ofValue(plan, type, value, path);
    return type instanceof GraphQLNonNull ? outcome : after(outcome, (text) => text ?? 'null');
  }

  function ofValue(plan: FieldPlan, declared: GraphQLOutputType, value: unknown, path: Path): Outcome {
    const type = declared instanceof GraphQLNonNull ? declared.ofType : declared;
    try {
      if (value instanceof Error) throw value;
      if (value == null && type !== declared) throw new Error(`The non-null field ${plan.field.name} is null.`);
      if (value == null) return spend(0, 4) ? 'null' : null;
      if (type instanceof GraphQLList) return ofList(plan, type.ofType, value as LazyList<unknown>, path);
      if (plan.selection) return spend(0, 2) ? ofObject(plan.selection, value, path) : null;
      const text = JSON.stringify((type as GraphQLLeafType).serialize(value));
      return spend(0, text.length) ? text : null;
    } catch (error) {
      return fail(error, plan, path);
    }
  }

  function ofList(plan: FieldPlan, type: GraphQLOutputType, list: LazyList<unknown>, prev: Path): Outcome {
    const { length } = list;
    if (!spend(length * plan.costOfItem, length + 2)) return null;
    if (length === 0) return '[]';
    if (!plan.selection && length <= SHORT_LIST && Array.isArray(list))
      return inSequence('[', 1, () => list.map((item, key) => ofPlace(plan, type, item, { prev, key })), ']');

    const weight = Math.ceil(plan.selection?.weight ?? 1);
    const size = Math.min(length, Math.floor(WINDOW / weight));
    function ofItems(items: readonly unknown[], from: number) {
      const ofItem = (item: unknown, index: number) =>
        inSlice(0, () => ofPlace(plan, type, item, { prev, key: from + index }));
      return inSequence('', 1, () => items.map(ofItem), '');
    }
    function part(index: number): Outcome[] {
      if (!spend(0, 0)) return [null];
      const from = index * size;
      const items = list.slice(from, from + size);
      if (!(items instanceof Promise)) return [ofItems(items, from)];
      return [
        items.then(
          (read) => ofItems(read, from),
          (error) => fail(error, plan, prev),
        ),
      ];
    }
    // Each depth has its own window, as a list keeps its place while it waits for the lists inside it.
    const within = windows[plan.depth] ?? listWindow();
    windows[plan.depth] = within;
    return within(size * weight, () => inSequence('[', Math.ceil(length / size), part, ']'));
  }

  return ofObject(top, root, undefined);
}
