-- Turns a user who has just signed up into one whom an administrator made, and who has never signed in.
with signed_out as (delete from auth.sessions where user_id = $1)
update auth.users
set email_confirmed_at = case when $2 then email_confirmed_at end,
  last_sign_in_at = null,
  raw_app_meta_data = raw_app_meta_data::jsonb || $3::jsonb
where id = $1
