// A percentage of an amount, to the nearest cent.
exports.rebate = (cents, percent) => Math.floor(cents * percent / 100);
