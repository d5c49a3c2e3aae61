import { poll } from '../runtime/poll';
import type { Runtime } from '../runtime/runtime';

/**
 * Frees the locks of a server that froze or was cut off halfway through sending a statement. PostgreSQL counts such a
 * session as active, so `idle_in_transaction_session_timeout` never ends it, and every other server would wait for it.
 */
export function endAbandonedTransactions(app: Runtime) {
  poll(app, 'abandoned transactions', 2000, async () => {
    const { count } = await app.database.sql`
      select pg_terminate_backend(pid) from pg_stat_activity
      where datname = current_database() and usename = current_user and application_name = 'belfry'
        and state = 'active' and wait_event = 'ClientRead'
        and state_change < now() - current_setting('idle_in_transaction_session_timeout')::interval`;
    if (count > 0) app.log.warn({ count }, 'Ended transactions that a silent server had left open');
  });
}
