fn main() {
    println!("cargo:rerun-if-env-changed=SLOW_BUILD");
    if std::env::var("SLOW_BUILD").is_ok() {
        std::thread::sleep(std::time::Duration::from_secs(90));
    }
}
