export default {
  test: { environment: "happy-dom", include: ["checks/app.test.jsx"], testTimeout: 60_000, pool: "threads" },
};
