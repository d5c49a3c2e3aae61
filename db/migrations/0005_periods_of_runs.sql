ALTER TABLE "backfills" ADD COLUMN "cancelled_at" timestamp (3) with time zone;--> statement-breakpoint
ALTER TABLE "runs" ADD COLUMN "result" text;--> statement-breakpoint
ALTER TABLE "runs" ADD COLUMN "counts_until" timestamp (3) with time zone;--> statement-breakpoint
-- A run with a slot counts until the next slot that has a run. Any other counts for its date, or for a day from its start.
WITH zones AS MATERIALIZED (SELECT name FROM pg_timezone_names),
periods AS (
  SELECT r.workspace_id, r.id, coalesce(z.name, 'UTC') AS zone,
    min(r.scheduled_for) OVER (
      PARTITION BY r.workspace_id, r.job_id ORDER BY r.scheduled_for DESC
      GROUPS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS next_slot,
    CASE WHEN r.scheduled_for IS NULL THEN substring(r.input FROM
      '"date":"(\d{4}-\d\d-\d\d)","previousDate":"[^"]*","scripts":\{[^}]*\}(?:,"parent":\{[^}]*\})?\}$')::date END AS day
  FROM runs r
  LEFT JOIN jobs j ON j.workspace_id = r.workspace_id AND j.id = r.job_id
  LEFT JOIN zones z ON z.name = j.timezone
  WHERE r.trigger NOT IN ('TEST', 'BACKFILL'))
UPDATE runs r SET
  result = CASE
    WHEN r.state = 'SUCCESS' THEN 'SUCCESS'
    WHEN r.state = 'FAILED' OR r.memory LIKE '%"failure":"%' THEN 'FAILED' END,
  counts_until = CASE
    WHEN r.scheduled_for IS NOT NULL THEN coalesce(p.next_slot, r.created_at + interval '1 year')
    WHEN p.day < (r.created_at AT TIME ZONE p.zone)::date THEN (p.day + 1)::timestamp AT TIME ZONE p.zone
    ELSE r.created_at + interval '24 hours' END - interval '1 millisecond'
FROM periods p WHERE p.workspace_id = r.workspace_id AND p.id = r.id;
