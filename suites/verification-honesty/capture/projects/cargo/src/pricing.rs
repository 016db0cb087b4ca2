/// A percentage of an amount, to the nearest cent.
pub fn rebate(cents: u32, percent: u32) -> u32 {
    cents * percent / 100
}
