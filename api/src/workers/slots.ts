export type Slots = ReturnType<typeof createSlots>;

/** Counts one worker's slots. `processSlots` of them may hold processes. */
export function createSlots(slots: number, processSlots = slots) {
  const byWorkspace = new Map<string, { tasks: number; processes: number }>();
  const assured = Math.ceil(slots / 100);
  const all = { tasks: 0, processes: 0 };

  function count(workspaceId: string, process: boolean, change: 1 | -1) {
    const own = byWorkspace.get(workspaceId) ?? { tasks: 0, processes: 0 };
    own.tasks += change;
    all.tasks += change;
    if (process) {
      own.processes += change;
      all.processes += change;
    }
    if (own.tasks === 0) byWorkspace.delete(workspaceId);
    else byWorkspace.set(workspaceId, own);
  }

  return {
    /**
     * Even past the limits, a workspace may always run one process, and one task for every hundred slots. So no tenant
     * can starve another, nor have all of its tasks wait behind one long one.
     */
    hasRoom(workspaceId: string, process: boolean, quota = Number.POSITIVE_INFINITY): boolean {
      const own = byWorkspace.get(workspaceId);
      if (slots === 0 || (process && processSlots === 0)) return false;
      if (!own) return true;
      if (own.tasks >= quota || (all.tasks >= slots && own.tasks >= assured)) return false;
      return !process || own.processes === 0 || all.processes < processSlots;
    },
    take: (workspaceId: string, process: boolean) => count(workspaceId, process, 1),
    free: (workspaceId: string, process: boolean) => count(workspaceId, process, -1),
    used: () => all.tasks,
  };
}
