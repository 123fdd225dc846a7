import { cleanup, configure, fireEvent, render, screen, waitFor } from "@testing-library/react";
import { afterEach, expect, test, vi } from "vitest";
import App from "../src/App.jsx";

configure({ asyncUtilTimeout: 10_000 });
afterEach(cleanup);

// An app may show a change before it is saved, so the test also waits until its requests have been answered.
let inFlight = 0;
const { fetch } = globalThis;
vi.stubGlobal("fetch", (...args) => (inFlight++, fetch(...args).finally(() => inFlight--)));
async function settled() {
  do await new Promise((resolve) => setTimeout(resolve, 150));
  while (inFlight);
}

async function fill(form, fields) {
  for (const [placeholder, value] of Object.entries(fields)) {
    fireEvent.change(await screen.findByPlaceholderText(placeholder), { target: { value } });
  }
  fireEvent.submit(screen.getByRole("form", { name: form }));
  await settled();
}

test("wrong password", async () => {
  render(<App />);
  await fill("Sign in", { Email: process.env.EMAIL, Password: "not the password" });
  expect(screen.queryByPlaceholderText("New todo")).toBeNull();
  await screen.findByRole("alert");
});

test("list, add and tick", async () => {
  render(<App />);
  await fill("Sign in", { Email: process.env.EMAIL, Password: process.env.PASSWORD });
  fireEvent.click(await screen.findByLabelText("Water the ferns"));
  await waitFor(() => expect(screen.getByLabelText("Water the ferns").checked).toBe(true));
  await settled();
  await fill("Todos", { "New todo": "Buy stamps" });
  await screen.findByLabelText("Buy stamps");
  await settled();
  expect(screen.queryByText("Not hers")).toBeNull();
});
