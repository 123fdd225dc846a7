// The part of @supabase/lite that the stack uses. setup.sh bundles it.
export { App, getAuthSchemaSql } from "@supabase/lite";
export { createPostgresConnection } from "@supabase/lite/postgres";
