-- The commit of a round calls this when a row is not as the round saw it. The error undoes the whole statement.
CREATE FUNCTION raise_conflict() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
	RAISE EXCEPTION 'Another server changed a row first.' USING ERRCODE = 'BF001';
END
$$;
