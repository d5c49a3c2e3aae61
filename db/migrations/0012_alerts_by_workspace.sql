DROP INDEX "tracks_due";--> statement-breakpoint
ALTER TABLE "notifiers" ADD COLUMN "checking_at" timestamp (3) with time zone;--> statement-breakpoint
ALTER TABLE "notifiers" ADD COLUMN "unchecked_jobs" uuid[];--> statement-breakpoint
CREATE INDEX "tracks_due" ON "tracks" USING btree ("workspace_id","wake_at") WHERE wake_at is not null;