CREATE TABLE "storage_states" (
	"workspace_id" uuid PRIMARY KEY NOT NULL,
	"level" text NOT NULL,
	"times_full" integer NOT NULL,
	"full_at" bigint NOT NULL
);
--> statement-breakpoint
ALTER TABLE "storage_states" ENABLE ROW LEVEL SECURITY;--> statement-breakpoint
CREATE TABLE "stored_bytes" (
	"workspace_id" uuid NOT NULL,
	"table_name" text NOT NULL,
	"writer" integer NOT NULL,
	"bytes" bigint NOT NULL,
	CONSTRAINT "stored_bytes_workspace_id_table_name_writer_pk" PRIMARY KEY("workspace_id","table_name","writer")
);
--> statement-breakpoint
ALTER TABLE "stored_bytes" ENABLE ROW LEVEL SECURITY;--> statement-breakpoint
ALTER TABLE "workspaces" ADD COLUMN "retention_days" integer;--> statement-breakpoint
ALTER TABLE "workspaces" ADD COLUMN "delete_before" timestamp (3) with time zone;--> statement-breakpoint
CREATE POLICY "own_rows_only" ON "storage_states" AS PERMISSIVE FOR ALL TO public USING (workspace_id = nullif(current_setting('belfry.workspace', true), '')::uuid);--> statement-breakpoint
CREATE POLICY "own_rows_only" ON "stored_bytes" AS PERMISSIVE FOR ALL TO public USING (workspace_id = nullif(current_setting('belfry.workspace', true), '')::uuid);