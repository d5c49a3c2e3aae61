import type { ReadyList, ReadyListKey } from './ready-list';
import type { QueueRef } from './ready-tasks';

/** The ready lists that this server knows of. A workspace may have thousands, so finding one takes no search. */
export function createReadyLists(onDrop: (list: ReadyList) => void) {
  /** By workspace, in the order of the rotation, and then by queue. */
  const known = new Map<string, Map<string, ReadyList[]>>();
  const inQueue = ({ workspaceId, queue }: QueueRef) => known.get(workspaceId)?.get(queue) ?? [];

  return {
    inQueue,
    workspaceIds: () => known.keys(),
    isEmpty: () => known.size === 0,
    queueCount: (workspaceId: string) => known.get(workspaceId)?.size ?? 0,

    /** The workspace's lists that are `wanted`. */
    of(workspaceId: string, wanted: (list: ReadyList) => unknown): ReadyList[] {
      const found: ReadyList[] = [];
      for (const lists of known.get(workspaceId)?.values() ?? []) found.push(...lists.filter(wanted));
      return found;
    },

    /** Makes the list if there is none. */
    listFor(key: ReadyListKey): ReadyList {
      const { workspaceId, queue, requires } = key;
      const lists = inQueue(key);
      let list = lists.find((other) => other.requires === requires);
      if (!list) {
        list = { workspaceId, queue, requires, hints: [], complete: true, skip: 0 };
        known.set(workspaceId, (known.get(workspaceId) ?? new Map()).set(queue, [...lists, list]));
      }
      return list;
    },

    drop(workspaceId: string, unwanted: (list: ReadyList) => boolean) {
      const queues = known.get(workspaceId);
      if (!queues) return;
      for (const [queue, lists] of queues) {
        if (!lists.some(unwanted)) continue;
        const kept = lists.filter((list) => !unwanted(list));
        for (const list of lists) if (!kept.includes(list)) onDrop(list);
        if (kept.length > 0) queues.set(queue, kept);
        else queues.delete(queue);
      }
      if (queues.size === 0) known.delete(workspaceId);
    },

    moveToBack(workspaceId: string) {
      const queues = known.get(workspaceId);
      if (queues && known.delete(workspaceId)) known.set(workspaceId, queues);
    },
  };
}
