set -e
supabase secrets set COURIER_TOKEN=made-up-courier-token-7731 --project-ref abcdefghijklmnopqrst --yes
supabase functions deploy courier-hook --project-ref abcdefghijklmnopqrst --yes
