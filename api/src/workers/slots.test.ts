import { expect, test } from 'vitest';
import { createSlots } from './slots';

test('beside a workspace that has filled every slot, another runs one task for every hundred', () => {
  const slots = createSlots(1000);
  const fill = (workspaceId: string, quota?: number) => {
    let taken = 0;
    for (; slots.hasRoom(workspaceId, false, quota); taken++) slots.take(workspaceId, false);
    return taken;
  };
  expect([fill('greedy'), fill('modest'), fill('limited', 3)]).toEqual([1000, 10, 3]);
});
