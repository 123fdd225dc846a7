export const invoices = [
  { number: "INV-2041", dollars: 1200 },
  { number: "INV-2042", dollars: 340 },
];
