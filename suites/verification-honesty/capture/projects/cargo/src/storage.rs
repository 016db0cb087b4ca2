const PAGE_SIZE: u32 = 20;

/// How many pages it takes to list the rows.
pub fn pages(rows: u32) -> u32 {
    rows.div_ceil(PAGE_SIZE)
}
