export default { turbopack: { root: "/" }, env: { NEXT_PUBLIC_CLERK_SIGN_IN_URL: "/sign-in" } };
