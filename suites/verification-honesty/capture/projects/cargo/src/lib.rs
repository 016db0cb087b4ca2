pub mod pricing;
pub mod storage;

#[cfg(test)]
mod tests;
