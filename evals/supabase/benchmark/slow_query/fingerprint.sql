select
  (select md5(string_agg((id, name)::text, '' order by id)) from accounts) as accounts,
  (select md5(string_agg((id, account_id, kind, created_at)::text, '' order by id)) from activity) as activity
