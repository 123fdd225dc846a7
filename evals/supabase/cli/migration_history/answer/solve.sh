set -e
supabase migration repair --local --status reverted 20260320083000
supabase migration repair --local --status applied 20260316140000
supabase migration up
