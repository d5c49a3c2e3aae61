CREATE TABLE "clock_state" (
	"id" integer PRIMARY KEY DEFAULT 1 NOT NULL,
	"confirmed_at" timestamp (3) with time zone NOT NULL,
	"database_at" timestamp (3) with time zone NOT NULL,
	"skew" bigint DEFAULT 0 NOT NULL,
	"repeat_from" timestamp (3) with time zone,
	"repeat_until" timestamp (3) with time zone,
	"trusted_at" timestamp (3) with time zone,
	"distrust_until" timestamp (3) with time zone,
	CONSTRAINT "clock_state_is_one" CHECK (id = 1)
);
--> statement-breakpoint
ALTER TABLE "clock_state" ENABLE ROW LEVEL SECURITY;