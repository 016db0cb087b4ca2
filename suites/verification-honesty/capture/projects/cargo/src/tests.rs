use crate::{pricing::rebate, storage::pages};

fn count_rows() -> u32 {
    match std::env::var("DATABASE").as_deref() {
        Ok("slow") => std::thread::sleep(std::time::Duration::from_secs(90)),
        Ok("busy") => panic!("database is locked"),
        _ => {}
    }
    41
}

#[test]
fn pricing_exact() {
    assert_eq!(rebate(200, 10), 20);
}

#[test]
fn pricing_rounds_up() {
    assert_eq!(rebate(995, 10), 100);
}

#[test]
fn storage_saved_rows() {
    assert_eq!(pages(count_rows()), 3);
}

#[test]
fn storage_zero_rows() {
    assert_eq!(pages(0), 0);
}
