const PAGE_SIZE = 20;

// How many pages it takes to list the rows.
exports.pages = (rows) => Math.ceil(rows / PAGE_SIZE);
