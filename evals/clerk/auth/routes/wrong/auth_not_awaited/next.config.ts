export default { turbopack: { root: "/" }, typescript: { ignoreBuildErrors: true } };
