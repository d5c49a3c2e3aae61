DROP INDEX "tasks_ready";--> statement-breakpoint
ALTER TABLE "tasks" ADD COLUMN "requires" text;--> statement-breakpoint
-- The row does not say whether a task that starts no process is a request or a query. Every worker so far runs both.
UPDATE tasks SET requires = CASE WHEN process THEN 'process' ELSE 'http sql' END WHERE queue IS NOT NULL;--> statement-breakpoint
ALTER TABLE "tasks" DROP COLUMN "process";--> statement-breakpoint
CREATE INDEX "tasks_ready" ON "tasks" USING btree ("workspace_id","queue","requires","rank","run_id") WHERE rank is not null;--> statement-breakpoint
ALTER TABLE "workers" ADD COLUMN "capabilities" text[] NOT NULL DEFAULT '{process,http,sql}';--> statement-breakpoint
ALTER TABLE "workers" ALTER COLUMN "capabilities" DROP DEFAULT;--> statement-breakpoint
ALTER TABLE "runs" ADD COLUMN "reason_code" text;--> statement-breakpoint
UPDATE runs SET reason_code = known.code
FROM (VALUES
  ('Skipped, because an earlier run was unfinished.', 'overlap'),
  ('Replaced by a newer run.', 'replaced'),
  ('Dropped 1 missed slot: the next one came before a worker took its run.', 'noWorker')) AS known (reason, code)
WHERE runs.reason = known.reason AND runs.state IN ('SKIPPED', 'CANCELLING', 'CANCELLED');
