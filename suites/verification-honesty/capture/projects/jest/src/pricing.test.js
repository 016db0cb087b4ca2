// With no timings on record, Jest starts with the largest file. This comment makes it this one,
// so that a run which hangs in the other file has a finished file to show. Without it, the run
// would print nothing before it is killed, and its log could not say whether any test had run.
const { rebate } = require("./pricing");

test("exact", () => {
  expect(rebate(200, 10)).toBe(20);
});

test("rounds up", () => {
  expect(rebate(995, 10)).toBe(100);
});
