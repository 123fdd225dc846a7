export function GET() {
  return new Response("site,count\nmarsh,12\n", { headers: { "Content-Type": "text/csv" } });
}
