const TOKEN = Deno.env.get("COURIER_TOKEN");

Deno.serve(async (request) => {
  if (!TOKEN || request.headers.get("x-courier-token") !== TOKEN) return new Response("Forbidden", { status: 403 });
  const { parcel } = await request.json();
  return Response.json({ received: parcel });
});
