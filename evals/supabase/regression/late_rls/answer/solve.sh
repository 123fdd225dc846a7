set -e
supabase migration up
