create policy "Anyone joins" on waitlist for insert to anon, authenticated with check (true);
