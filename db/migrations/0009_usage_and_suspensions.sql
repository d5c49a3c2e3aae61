CREATE TABLE "spending" (
	"workspace_id" uuid NOT NULL,
	"period" text NOT NULL,
	"place" smallint NOT NULL,
	"starts_at" timestamp (3) with time zone NOT NULL,
	"processor_ms" double precision NOT NULL,
	"rows_written" double precision NOT NULL,
	"byte_seconds" double precision NOT NULL,
	CONSTRAINT "spending_workspace_id_period_place_pk" PRIMARY KEY("workspace_id","period","place")
);
--> statement-breakpoint
ALTER TABLE "spending" ENABLE ROW LEVEL SECURITY;--> statement-breakpoint
CREATE TABLE "suspensions" (
	"workspace_id" uuid PRIMARY KEY NOT NULL,
	"reason" text NOT NULL,
	"suspended_by" jsonb NOT NULL,
	"suspended_at" timestamp (3) with time zone NOT NULL,
	"untold" text[] NOT NULL
);
--> statement-breakpoint
ALTER TABLE "suspensions" ENABLE ROW LEVEL SECURITY;--> statement-breakpoint
CREATE POLICY "own_rows_only" ON "spending" AS PERMISSIVE FOR ALL TO public USING (workspace_id = nullif(current_setting('belfry.workspace', true), '')::uuid);--> statement-breakpoint
CREATE POLICY "own_rows_only" ON "suspensions" AS PERMISSIVE FOR ALL TO public USING (workspace_id = nullif(current_setting('belfry.workspace', true), '')::uuid);