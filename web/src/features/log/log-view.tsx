'use client';

import { ArrowUpToLine, Download } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { useQuery } from 'urql';
import { read } from '@/client/client';
import { graphql } from '@/client/graphql';
import { ONCE } from '@/client/refetch';
import { Button } from '@/ui/button';
import { count } from '@/ui/format';
import { SearchInput } from '@/ui/inputs';
import { Loaded } from '@/ui/states';
import { AnsiText } from './ansi-text';
import { LogLines } from './log-lines';
import type { AttemptRef } from './use-log';

const MOST_MATCHES = 200;

const LogSearch = graphql(`
  query LogSearch($workspace: String!, $run: ID!, $task: String!, $attempt: Int!, $text: String!, $first: Int!) {
    workspace(slug: $workspace) {
      run(id: $run) {
        id task(name: $task) { id logSearch(attempt: $attempt, text: $text, first: $first) { offset line } }
      }
    }
  }
`);

const LogDownload = graphql(`
  query LogDownload($workspace: String!, $run: ID!, $task: String!, $attempt: Int!) {
    workspace(slug: $workspace) { run(id: $run) { id task(name: $task) { id logDownload(attempt: $attempt) } } }
  }
`);

function Matches({ attempt, text, onOpen }: { attempt: AttemptRef; text: string; onOpen(offset: number): void }) {
  return (
    <Loaded
      reading={useQuery({ query: LogSearch, variables: { ...attempt, text, first: MOST_MATCHES }, context: ONCE })[0]}
    >
      {({ workspace }) => {
        const matches = workspace.run?.task?.logSearch ?? [];
        return (
          <div className="absolute inset-0 overflow-y-auto py-2 text-xs">
            <p role="status" className="px-4 pb-1 text-muted">
              {matches.length === MOST_MATCHES && 'The first '}
              {count(matches.length, 'matching line')}
              {matches.length > 0 && '. Choose one to see it in place.'}
            </p>
            {matches.map(({ offset, line }) => (
              <button
                type="button"
                key={offset}
                onClick={() => onOpen(offset)}
                className="block w-full whitespace-pre-wrap px-4 py-0.5 text-left font-mono leading-5 wrap-anywhere hover:bg-hover"
              >
                <AnsiText text={line} />
              </button>
            ))}
          </div>
        );
      }}
    </Loaded>
  );
}

interface LogViewProps {
  attempt: AttemptRef;
  running: boolean;
  /** More controls for its toolbar. */
  children?: ReactNode;
}

/** One attempt's log. The server searches it and pages it, so the browser never holds more than a small part. */
export function LogView({ attempt, running, children }: LogViewProps) {
  const [search, setSearch] = useState('');
  const [place, setPlace] = useState<{ openAt: number | null; visit: number }>({ openAt: null, visit: 0 });
  const open = (openAt: number | null) => {
    setSearch('');
    setPlace(({ visit }) => ({ openAt, visit: visit + 1 }));
  };
  async function download() {
    const path = (await read(LogDownload, attempt)).workspace.run?.task?.logDownload;
    if (path) Object.assign(document.createElement('a'), { href: path, download: '' }).click();
  }

  return (
    <div className="flex grow flex-col">
      <div className="flex items-center gap-1.5 border-b py-1.5 pr-2 pl-4">
        <SearchInput label="Search the log" value={search} onChange={setSearch} className="min-w-0 grow" />
        {children}
        <Button variant="ghost" icon={ArrowUpToLine} label="Go to the start" onClick={() => open(0)} />
        <Button variant="ghost" icon={Download} label="Download the log" onClick={download} />
      </div>
      <div className="relative min-h-32 grow bg-sunken max-lg:h-72">
        {search ? (
          <Matches attempt={attempt} text={search} onOpen={open} />
        ) : (
          <LogLines
            key={`${attempt.attempt} ${place.visit}`}
            {...{ attempt, running }}
            openAt={place.openAt}
            onJumpToEnd={() => open(null)}
          />
        )}
      </div>
    </div>
  );
}
