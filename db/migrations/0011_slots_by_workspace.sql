DROP INDEX "jobs_due";--> statement-breakpoint
DROP INDEX "jobs_ping_due";--> statement-breakpoint
ALTER TABLE "jobs" ADD COLUMN "slots_per_hour" integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "upstream_successes" ADD COLUMN "position" bigint DEFAULT 0 NOT NULL;--> statement-breakpoint
CREATE INDEX "jobs_due" ON "jobs" USING btree ("workspace_id","next_fire_at","id") WHERE next_fire_at is not null;--> statement-breakpoint
CREATE INDEX "jobs_ping_due" ON "jobs" USING btree ("workspace_id","ping_due_at","id") WHERE ping_due_at is not null;