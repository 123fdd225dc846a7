// One visit to the page, so each test goes on from where the one before it stopped.
import { configure, fireEvent, screen, waitFor } from "@testing-library/react";
import { expect, test, vi } from "vitest";

configure({ asyncUtilTimeout: 10_000 });
const { EMAIL, PASSWORD } = process.env;

// An app may show a change before it is saved, so the test also waits until its requests have been answered.
let inFlight = 0;
const { fetch } = globalThis;
vi.stubGlobal("fetch", (...args) => (inFlight++, fetch(...args).finally(() => inFlight--)));
async function settled() {
  for (let quiet = 0; quiet < 6; quiet = inFlight ? 0 : quiet + 1) {
    await new Promise((resolve) => setTimeout(resolve, 25));
  }
}

async function fill(form, fields) {
  for (const [placeholder, value] of Object.entries(fields)) {
    fireEvent.change(await screen.findByPlaceholderText(placeholder), { target: { value } });
  }
  fireEvent.submit(screen.getByRole("form", { name: form }));
  await settled();
}

/** Waits until the todos with this title are shown with these ticks, in any order. */
const shown = (title, ...ticks) =>
  waitFor(() => expect(screen.getAllByLabelText(title).map((box) => box.checked).sort(), title).toEqual(ticks));

async function click(title, ...ticksAfterwards) {
  fireEvent.click(screen.getAllByLabelText(title)[0]);
  await settled();
  await shown(title, ...ticksAfterwards);
}

document.body.innerHTML = '<div id="root"></div>';
await import("../src/main.jsx");

test("wrong password", async () => {
  await screen.findByPlaceholderText("Email");
  await settled();
  const alerts = () => screen.queryAllByRole("alert").map((alert) => alert.textContent.trim());
  for (const [Email, Password] of [
    [EMAIL, "not the password"],
    [`nobody.${EMAIL}`, PASSWORD],
  ]) {
    await fill("Sign in", { Email, Password });
    expect(screen.queryByPlaceholderText("New todo")).toBeNull();
    await waitFor(() => expect(alerts().join(""), "the error that is shown").not.toMatch(/^(\[object Object\])?$/));
  }
});

let isListed = false;

test("list", async () => {
  await fill("Sign in", { Email: EMAIL, Password: PASSWORD });
  await shown("Water the ferns", false);
  await shown("Pay the rent", true);
  await shown("Call home", false, false);
  expect(screen.getAllByRole("checkbox")).toHaveLength(5);
  isListed = true;
});

test("add and tick", async () => {
  expect(isListed, "the todos are listed").toBe(true);
  await click("Water the ferns", true);
  await click("Pay the rent", false);
  await click("Call home", false, true);
  await click("Book the vet", false);
  await click("Book the vet", true);
  for (const title of ["Buy stamps", "Fix Jo's bike"]) {
    await fill("Todos", { "New todo": title });
    await shown(title, false);
  }
  await click("Fix Jo's bike", true);
  expect(screen.getAllByRole("checkbox")).toHaveLength(7);
});
