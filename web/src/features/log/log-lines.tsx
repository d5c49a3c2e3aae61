'use client';

import { useVirtualizer } from '@tanstack/react-virtual';
import clsx from 'clsx';
import { ArrowDownToLine } from 'lucide-react';
import { useCallback, useEffect, useLayoutEffect, useMemo, useRef, useState } from 'react';
import { Button } from '@/ui/button';
import { ErrorState, LoadingState } from '@/ui/states';
import { AnsiText } from './ansi-text';
import { firstByte } from './excerpt';
import { type Line, linesOf } from './lines';
import { type AttemptRef, useLog } from './use-log';

const LINE_HEIGHT = 20;
/** This close to either end of the excerpt, more is read. */
const NEAR = 30;
const END_MARGIN = 2 * LINE_HEIGHT;

interface RowsProps {
  lines: Line[];
  openAt: number | null;
  readEarlier?(): void;
  readLater?(): void;
  following: boolean;
  onFollow(following: boolean): void;
}

function Rows({ lines, openAt, readEarlier, readLater, following, onFollow }: RowsProps) {
  const scroller = useRef<HTMLDivElement>(null);
  const virtual = useVirtualizer({
    count: lines.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => LINE_HEIGHT,
    getItemKey: useCallback((index: number) => lines[index]?.at ?? index, [lines]),
    anchorTo: 'end',
    scrollEndThreshold: END_MARGIN,
    overscan: 10,
    paddingStart: 8,
    paddingEnd: 8,
  });
  const [placed, setPlaced] = useState(false);
  useEffect(() => {
    const frame = requestAnimationFrame(() => setPlaced(true));
    return () => cancelAnimationFrame(frame);
  }, []);

  const lastTop = useRef(0);
  useLayoutEffect(() => {
    if (!following || lines.length === 0) return;
    virtual.scrollToEnd();
    lastTop.current = scroller.current?.scrollTop ?? 0;
  }, [virtual, following, lines]);

  /** Only scrolling back ends the following, since growth alone also leaves the view short of the end. */
  function noteScroll({ scrollTop, scrollHeight, clientHeight }: Element) {
    if (scrollHeight - clientHeight - scrollTop <= END_MARGIN) onFollow(following || !readLater);
    else if (scrollTop < lastTop.current) onFollow(false);
    lastTop.current = scrollTop;
  }

  const items = virtual.getVirtualItems();
  const nearStart = placed && (items[0]?.index ?? NEAR) < NEAR;
  const nearEnd = placed && (items.at(-1)?.index ?? 0) >= lines.length - NEAR;
  useEffect(() => {
    if (nearEnd && readLater) readLater();
    else if (nearStart) readEarlier?.();
  }, [nearStart, nearEnd, readEarlier, readLater]);

  return (
    <div
      ref={scroller}
      role="log"
      aria-label="Log"
      aria-live="off"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it.
      tabIndex={0}
      onScroll={(event) => noteScroll(event.currentTarget)}
      className="absolute inset-0 overflow-y-auto font-mono text-xs leading-5 -outline-offset-2 [overflow-anchor:none]"
    >
      <div className="relative" style={{ height: virtual.getTotalSize() }}>
        {items.map(({ index, key, start }) => (
          <div
            key={key}
            ref={virtual.measureElement}
            data-index={index}
            style={{ top: start }}
            className={clsx(
              'absolute inset-x-0 min-h-5 whitespace-pre-wrap px-4 wrap-anywhere',
              openAt && key === 0 && 'bg-accent/10',
            )}
          >
            <AnsiText text={lines[index]?.text ?? ''} />
          </div>
        ))}
      </div>
    </div>
  );
}

interface LogLinesProps {
  attempt: AttemptRef;
  running: boolean;
  /** The byte to open at, or null for the end. To open elsewhere, render it anew. */
  openAt: number | null;
  onJumpToEnd(): void;
}

export function LogLines({ attempt, running, openAt, onJumpToEnd }: LogLinesProps) {
  const [following, setFollowing] = useState(openAt === null);
  const { opening, excerpt, ...more } = useLog(attempt, { openAt, running, following, onBehind: onJumpToEnd });
  const lines = useMemo(() => {
    if (!excerpt) return [];
    const all = linesOf(excerpt.pages.map(({ text }) => text).join(''), excerpt.start);
    const cutShort = firstByte(excerpt) > 0 && firstByte(excerpt) !== openAt && all.length > 1;
    return cutShort ? all.slice(1) : all;
  }, [excerpt, openAt]);

  if (!excerpt) return opening.error ? <ErrorState error={opening.error} retry={opening.retry} /> : <LoadingState />;
  if (lines.length === 0)
    return <p className="p-4 text-muted">{running ? 'Nothing is printed yet.' : 'This attempt printed nothing.'}</p>;
  return (
    <>
      <Rows lines={lines} openAt={openAt} following={following} onFollow={setFollowing} {...more} />
      {(!following || more.readLater) && (
        <Button size="small" icon={ArrowDownToLine} className="absolute right-4 bottom-3" onClick={onJumpToEnd}>
          {running ? 'Follow' : 'Go to the end'}
        </Button>
      )}
    </>
  );
}
