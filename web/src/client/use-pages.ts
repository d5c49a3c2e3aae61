import { useEffect, useEffectEvent, useRef, useState } from 'react';
import { type DocumentInput, type OperationResult, stringifyVariables, useClient } from 'urql';

export interface Connection<Row> {
  nodes: readonly Row[];
  pageInfo: { endCursor: string | null; hasNextPage: boolean };
}

/**
 * A list that the server pages, as one query for each page. It takes `$after: String`. When a page comes to end at another
 * row, the next is fetched from there, so the list has no gaps. A list that was seen before shows at once, from the cache.
 */
export function usePages<Data, Variables extends { after?: string | null }, Row>(
  query: DocumentInput<Data, Variables>,
  variables: NoInfer<Variables>,
  connectionOf: (data: Data) => Connection<Row> | null | undefined,
  firstPages = 1,
) {
  type Page = OperationResult<Data, Variables>;
  const client = useClient();
  const key = stringifyVariables(variables);
  const [shown, setShown] = useState<{ key: string; pages: Page[]; rows: Row[] }>();
  const showPages = useRef((_count: number) => {});

  function cursorAfter(page: Page | undefined) {
    const info = page?.data && connectionOf(page.data)?.pageInfo;
    return info?.hasNextPage ? info.endCursor : null;
  }

  const follow = useEffectEvent(() => {
    const open: { after: string | null; result?: Page; close(): void }[] = [];
    let wanted = firstPages;
    let ended = false;

    function openPage(after: string | null) {
      const page: (typeof open)[number] = { after, close: () => source.unsubscribe() };
      const source = client
        .query(query, { ...variables, after }, { requestPolicy: 'cache-and-network' })
        .subscribe((result) => {
          page.result = result;
          queueMicrotask(joinPages);
        });
      return page;
    }

    function joinPages() {
      if (ended) return;
      const pages: Page[] = [];
      do {
        const after = cursorAfter(pages.at(-1));
        if (open[pages.length]?.after !== after) {
          open[pages.length]?.close();
          open[pages.length] = openPage(after);
        }
        const result = open[pages.length]?.result;
        if (!result) return;
        pages.push(result);
      } while (pages.length < wanted && cursorAfter(pages.at(-1)));
      for (const page of open.splice(pages.length)) page.close();
      setShown({ key, pages, rows: pages.flatMap(({ data }) => (data && connectionOf(data)?.nodes) ?? []) });
    }

    showPages.current = (count) => {
      wanted = count;
      joinPages();
    };
    joinPages();
    return () => {
      ended = true;
      for (const page of open) page.close();
    };
  });
  useEffect(() => follow(), [key]);

  const pages = shown?.pages ?? [];
  const fetching = shown?.key !== key;
  return {
    ...pages[0],
    /** Whether the rows are missing or belong to earlier variables. */
    fetching,
    error: fetching ? undefined : pages.find(({ error }) => error)?.error,
    rows: pages[0]?.data ? shown?.rows : undefined,
    pageCount: pages.length,
    /** Set while the server has more. */
    loadMore: !fetching && cursorAfter(pages.at(-1)) ? () => showPages.current(pages.length + 1) : undefined,
    dropLaterPages: () => showPages.current(1),
  };
}
