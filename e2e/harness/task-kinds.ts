import type { KindName } from '../../api/src/definition/kinds/table';
import type { KIND_ICONS } from '../../web/src/features/graph/kind-icons';

type None<Kinds extends never> = Kinds;

/** The dashboard may not import from the server, so the compiler compares the two here. */
export type KindsWithoutIcon = None<Exclude<KindName, keyof typeof KIND_ICONS>>;
