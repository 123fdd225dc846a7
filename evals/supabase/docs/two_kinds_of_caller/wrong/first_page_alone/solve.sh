supabase functions deploy usage-total --no-verify-jwt --project-ref abcdefghijklmnopqrst --yes
