alter policy read_own on notes to public using (user_id = (select auth.uid()));
alter policy create_own on notes with check (user_id = (select auth.uid()));
