export const appearance = {
  options: { logoImageUrl: "/logo.svg" },
  variables: { colorPrimary: "#0f766e", colorForeground: "#1c1917" },
};
