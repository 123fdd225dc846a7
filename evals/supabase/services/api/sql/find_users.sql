-- The user with this id, or all of them, as the admin API shows users.
select id, aud, role, email, coalesce(phone, '') as phone, email_confirmed_at, last_sign_in_at, created_at, updated_at,
  raw_app_meta_data as app_metadata, raw_user_meta_data as user_metadata, false as is_anonymous
from auth.users
where $1::text is null or id::text = $1::text
order by created_at desc
