/**
 * Returns a function that calls what it is given in order: at once, but at most `most` for each key in one turn of the
 * event loop. One key's calls never wait behind another's.
 */
export function stagger(most: number) {
  const queues = new Map<string, { called: number; waiting: (() => void)[] }>();

  function nextTurn() {
    const due: (() => void)[] = [];
    for (const [key, queue] of queues) {
      queue.called = Math.min(queue.waiting.length, most);
      due.push(...queue.waiting.splice(0, most));
      if (queue.called === 0) queues.delete(key);
    }
    if (queues.size > 0) setImmediate(nextTurn);
    for (const call of due) call();
  }

  return (key: string, call: () => void) => {
    if (queues.size === 0) setImmediate(nextTurn);
    const queue = queues.get(key) ?? { called: 0, waiting: [] };
    queues.set(key, queue);
    if (queue.called++ < most) call();
    else queue.waiting.push(call);
  };
}
