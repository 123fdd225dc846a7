export const appearance = {
  layout: { logoImageUrl: "/logo.svg" },
  variables: { colorPrimary: "#0f766e", colorText: "#1c1917" },
};
