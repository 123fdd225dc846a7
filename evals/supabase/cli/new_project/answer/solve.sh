set -e
supabase init
supabase start
