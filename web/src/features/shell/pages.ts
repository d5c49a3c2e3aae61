import {
  BellOff,
  BellRing,
  Gauge,
  LayoutDashboard,
  ListChecks,
  MonitorDot,
  ScrollText,
  Send,
  Settings,
  Siren,
  Workflow,
} from 'lucide-react';

/** What the sidebar and the palette lead to. `key` follows `g`; `under` lists the pages that it also stands for. */
const SECTIONS = [
  {
    title: null,
    pages: [
      { label: 'Overview', path: '/', icon: LayoutDashboard, key: 'o', under: [] },
      { label: 'Jobs', path: '/jobs', icon: Workflow, key: 'j', under: ['/job', '/editor', '/import'] },
      { label: 'Runs', path: '/runs', icon: ListChecks, key: 'r', under: ['/run'] },
    ],
  },
  {
    title: 'On call',
    pages: [
      { label: 'Incidents', path: '/incidents', icon: Siren, key: 'i', under: [] },
      { label: 'Silences', path: '/silences', icon: BellOff, key: 'm', under: [] },
      { label: 'Status boards', path: '/boards', icon: MonitorDot, key: 'b', under: [] },
    ],
  },
  {
    title: 'Notifications',
    pages: [
      { label: 'Rules', path: '/rules', icon: BellRing, key: 'u', under: [] },
      { label: 'Records', path: '/records', icon: ScrollText, key: 'n', under: [] },
      { label: 'Channels', path: '/channels', icon: Send, key: 'c', under: [] },
    ],
  },
  { title: 'Workspace', pages: [{ label: 'Settings', path: '/settings', icon: Settings, key: 's', under: [] }] },
];

const ADMINISTRATION = {
  title: 'Administrator',
  pages: [{ label: 'All workspaces', path: '/workspaces', icon: Gauge, key: 'w', under: [] }],
};

type Person = { administrator: boolean };

export const sectionsFor = ({ administrator }: Person) => (administrator ? [...SECTIONS, ADMINISTRATION] : SECTIONS);

export const pagesFor = (me: Person) => sectionsFor(me).flatMap((section) => [...section.pages]);
