supabase db reset
