-- Ends the invitations of members who are not admins any more, and of tokens that have been revoked.
DELETE FROM invitations i
WHERE created_by ->> 'id' <> 'BELFRY_ADMIN_TOKEN'
  AND NOT EXISTS (SELECT FROM users WHERE administrator AND id::text = i.created_by ->> 'id')
  AND NOT EXISTS (SELECT FROM members WHERE workspace_id = i.workspace_id AND role = 'ADMIN' AND user_id::text = i.created_by ->> 'id')
  AND NOT EXISTS (SELECT FROM tokens t WHERE t.workspace_id = i.workspace_id AND t.id::text = i.created_by ->> 'id');
