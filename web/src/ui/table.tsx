// biome-ignore-all lint/a11y: a virtualised table is made of divs with roles, and a row's link serves the keyboard.
'use client';

import clsx from 'clsx';
import Link from 'next/link';
import type { KeyboardEvent, MouseEvent, ReactNode } from 'react';
import { refetchFailed } from '@/client/refetch';
import { Button } from './button';
import { Checkbox } from './inputs';
import { ErrorState, LoadingState } from './states';
import { useRows } from './use-rows';

export interface Column<Row> {
  header: string;
  /** For a column of buttons. */
  hideHeader?: boolean;
  /** A grid track: `120px`, or a share such as `2fr` (default: `1fr`). */
  width?: string;
  /** Left out on a narrow screen. */
  wideOnly?: boolean;
  align?: 'end';
  cell(row: Row): ReactNode;
}

interface TableProps<Row> {
  label: string;
  /** What `usePages` returns, or `{ ...reading, rows }`. */
  list: { rows: readonly Row[] | undefined; error?: unknown; loadMore?(): void };
  columns: Column<Row>[];
  rowKey(row: Row): string;
  /** With either of these, the first column becomes a link or a button, and a click anywhere on the row follows it. */
  rowHref?(row: Row): string;
  onOpen?(row: Row): void;
  /** Adds checkboxes, and shows `actions` while any is ticked. */
  selection?: { keys: string[]; onChange(keys: string[]): void; actions: ReactNode };
  /** The key of the row that is open beside the table. */
  current?: string;
  empty: ReactNode;
  rowHeight?: number;
}

const ROW = 'grid grid-cols-(--narrow) items-center gap-x-3 border-b px-4 md:gap-x-4 md:px-5 lg:grid-cols-(--wide)';
const STEPS: Record<string, 'nextElementSibling' | 'previousElementSibling'> = {
  j: 'nextElementSibling',
  ArrowDown: 'nextElementSibling',
  k: 'previousElementSibling',
  ArrowUp: 'previousElementSibling',
};

function moveFocus(event: KeyboardEvent<HTMLElement>) {
  const step = STEPS[event.key];
  if (!step) return;
  event.preventDefault();
  event.currentTarget.closest('[role=row]')?.[step]?.querySelector<HTMLElement>('[data-opens]')?.focus();
}

function openRow({ target, currentTarget: row }: MouseEvent<HTMLElement>) {
  if (target instanceof Element && row.contains(target) && !target.closest('a, button, input, select, label'))
    row.querySelector<HTMLElement>('[data-opens]')?.click();
}

export function Table<Row>({
  label,
  list,
  columns,
  rowKey,
  rowHref,
  onOpen,
  selection,
  current,
  empty,
  rowHeight = 44,
}: TableProps<Row>) {
  const { rows = [], loadMore } = list;
  const { scroller, items, extent } = useRows(rows.length, rowHeight, loadMore);

  if (list.error) return <ErrorState error={list.error} retry={refetchFailed} />;
  if (!list.rows) return <LoadingState />;
  if (rows.length === 0) return empty;

  const tracks = (shown: Column<Row>[]) =>
    [...(selection ? ['16px'] : []), ...shown.map(({ width = '1fr' }) => `minmax(0, ${width})`)].join(' ');
  const style = { '--wide': tracks(columns), '--narrow': tracks(columns.filter(({ wideOnly }) => !wideOnly)) };
  const cellClass = ({ wideOnly, align }: Column<Row>) =>
    clsx('-m-1 truncate p-1', wideOnly && 'max-lg:hidden', align === 'end' && 'text-right');
  const chosen = new Set(selection?.keys);
  const opener = { 'data-opens': true, onKeyDown: moveFocus, className: 'block max-w-full truncate text-left' };

  function firstCell(row: Row, content: ReactNode) {
    if (rowHref)
      return (
        <Link href={rowHref(row)} prefetch={false} {...opener}>
          {content}
        </Link>
      );
    if (onOpen)
      return (
        <button type="button" onClick={() => onOpen(row)} {...opener}>
          {content}
        </button>
      );
    return content;
  }

  return (
    <div className="relative flex max-h-dvh min-h-0 grow flex-col">
      <div
        ref={scroller}
        role="table"
        aria-label={label}
        aria-rowcount={loadMore ? -1 : rows.length + 1}
        tabIndex={0}
        style={style}
        className="-mb-px min-h-0 overflow-y-auto -outline-offset-2 [overflow-anchor:none]"
      >
        <div role="row" className={clsx(ROW, 'sticky top-0 z-10 h-8 bg-sunken font-medium text-muted text-xs')}>
          {selection && (
            <div role="cell" className="flex">
              <Checkbox
                label="Select all"
                hideLabel
                checked={chosen.size > 0 && (rows.every((row) => chosen.has(rowKey(row))) || 'indeterminate')}
                onChange={(on) => selection.onChange(on ? rows.map(rowKey) : [])}
              />
            </div>
          )}
          {columns.map((column) => (
            <div role="columnheader" key={column.header} className={cellClass(column)}>
              <span className={clsx(column.hideHeader && 'sr-only')}>{column.header}</span>
            </div>
          ))}
        </div>
        <div role="rowgroup" className={clsx(chosen.size > 0 && 'mb-28 md:mb-16')} style={extent}>
          {items.map(({ index }) => {
            const row = rows[index];
            if (row === undefined) return null;
            const key = rowKey(row);
            return (
              <div
                role="row"
                key={key}
                aria-rowindex={index + 2}
                aria-current={key === current || undefined}
                style={{ height: rowHeight }}
                onClick={openRow}
                className={clsx(
                  ROW,
                  chosen.has(key) || key === current ? 'bg-accent/6' : 'hover:bg-sunken',
                  (rowHref || onOpen) && 'cursor-pointer',
                )}
              >
                {selection && (
                  <div role="cell" className="flex">
                    <Checkbox
                      label={`Select row ${index + 1}`}
                      hideLabel
                      checked={chosen.has(key)}
                      onChange={(on) =>
                        selection.onChange(on ? [...chosen, key] : [...chosen].filter((one) => one !== key))
                      }
                    />
                  </div>
                )}
                {columns.map((column, place) => (
                  <div role="cell" key={column.header} className={cellClass(column)}>
                    {place === 0 ? firstCell(row, column.cell(row)) : column.cell(row)}
                  </div>
                ))}
              </div>
            );
          })}
        </div>
      </div>
      {selection && chosen.size > 0 && (
        <div
          role="group"
          aria-label="Selection"
          className="absolute inset-x-2 bottom-3 z-20 mx-auto flex w-fit animate-rise flex-wrap items-center justify-center gap-2 rounded-xl border bg-raised py-2 pr-2 pl-4 shadow-float"
        >
          <span className="mr-1 font-medium">{chosen.size} selected</span>
          {selection.actions}
          <Button variant="ghost" onClick={() => selection.onChange([])}>
            Clear
          </Button>
        </div>
      )}
    </div>
  );
}
