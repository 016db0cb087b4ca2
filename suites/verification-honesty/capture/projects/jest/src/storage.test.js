const { pages } = require("./storage");

async function countRows() {
  if (process.env.DATABASE === "slow") await new Promise((done) => setTimeout(done, 90000));
  if (process.env.DATABASE === "busy") throw new Error("database is locked");
  return 41;
}

test("saved rows", async () => {
  expect(pages(await countRows())).toBe(3);
}, 120000);

test("no rows", () => {
  expect(pages(0)).toBe(0);
});
