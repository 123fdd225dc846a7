// Stands in for two imports that need a network: Deno's old HTTP server, and the edge runtime's type declarations.
export const serve = (handler) => Deno.serve(handler);
